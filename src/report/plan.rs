//! The stages, what waits for what, and the commands that deploy them.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use serde_json::{Value, json};

use super::diagnostic::ObjectRef;
use super::printable;
use crate::config::Stage;
use crate::deploy::{Omission, Options, Plan};
use crate::finding::counted;
use crate::graph::Graph;
use crate::krm::{ObjectIx, RelPath};
use crate::recipe::Recipe;

pub struct PlanReport<'p> {
    plan: &'p Plan<'p>,
    graph: &'p Graph<'p>,
    /// The sent objects of each wave.
    waves: Vec<Vec<ObjectIx>>,
    recipe: Recipe,
    has_files: bool,
}

impl<'p> PlanReport<'p> {
    /// The objects of a stream have no files of the user's, so `has_files` is then false.
    pub fn new(plan: &'p Plan<'p>, recipe: Recipe, has_files: bool) -> Self {
        let waves = plan.waves().into_iter().map(|wave| wave.objects).collect();
        Self { plan, graph: plan.graph, waves, recipe, has_files }
    }

    fn stages(&self) -> Vec<(Stage, Vec<ObjectIx>)> {
        let in_order = || self.waves.iter().flatten().copied();
        let objects = |stage| in_order().filter(|&ix| self.plan.stage(ix) == stage).collect();
        self.graph.stages.iter().map(|stage| (stage, objects(stage))).collect()
    }

    fn file(&self, ix: ObjectIx) -> Option<&RelPath> {
        if self.has_files { self.plan.layout.file_of(self.graph, ix) } else { None }
    }

    fn steps(&self) -> Vec<String> {
        match self.graph.config.applier().controller() {
            Some(_) => self.recipe.steps.clone(),
            None => self.plan.steps(&Options::default()).iter().map(ToString::to_string).collect(),
        }
    }

    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        let named = |ix| match self.file(ix) {
            Some(file) => format!("{}  {file}", self.graph.id(ix)),
            None => self.graph.id(ix).to_string(),
        };
        for (stage, objects) in self.stages() {
            lines.push(format!("{stage} ({})", counted(objects.len(), "object")));
            for (&ix, branch, trunk) in branches(&objects) {
                lines.push(format!("{branch}{}", named(ix)));
                for (&need, twig, _) in branches(self.graph.needs(ix)) {
                    lines.push(format!("{trunk}{twig}waits for {}", self.graph.id(need)));
                }
            }
        }
        if let omitted @ [_, ..] = &self.plan.omitted[..] {
            lines.push(format!("omitted ({})", counted(omitted.len(), "object")));
            lines.extend(
                branches(omitted)
                    .map(|(&(ix, why), branch, _)| format!("{branch}{}: {why}", named(ix))),
            );
        }
        let Recipe { commands, by_hand, refusal, .. } = &self.recipe;
        let steps = match self.graph.config.applier().controller() {
            Some(controller) => format!("Steps under {}:", controller.name()),
            None => "Steps of gatefold apply:".to_owned(),
        };
        let refusal: Vec<_> = refusal.iter().map(ToString::to_string).collect();
        for (title, section) in [
            (&*steps, &numbered(&self.steps())),
            ("It cannot be deployed as it is:", &refusal),
            ("Deploy with:", commands),
            ("Or by hand:", by_hand),
            ("Mind that:", &self.plan.reminders().into_iter().map(str::to_owned).collect()),
        ] {
            if !section.is_empty() {
                lines.extend([String::new(), title.to_owned()]);
                lines.extend(section.iter().map(|line| format!("  {line}")));
            }
        }
        printed(lines)
    }

    pub fn mermaid(&self) -> String {
        let mut out = "flowchart RL\n".to_owned();
        let stages = self.stages();
        for (stage, objects) in &stages {
            let _ = writeln!(out, "  subgraph {stage}");
            for &ix in objects {
                let _ = writeln!(
                    out,
                    "    n{}[\"{}\"]",
                    ix.index(),
                    mermaid_label(&self.graph.id(ix).to_string())
                );
            }
            out.push_str("  end\n");
        }
        for &ix in stages.iter().flat_map(|(_, objects)| objects) {
            for need in self.graph.needs(ix) {
                let _ = writeln!(out, "  n{} -->|waits for| n{}", ix.index(), need.index());
            }
        }
        out
    }

    pub fn json(&self) -> String {
        let reference = |&ix: &ObjectIx| json!(ObjectRef::new(&self.graph.package[ix]));
        let waves = self.waves.iter().zip(1..);
        let waves: BTreeMap<_, usize> =
            waves.flat_map(|(objects, wave)| objects.iter().map(move |&ix| (ix, wave))).collect();
        let sent = |ix: &ObjectIx| {
            let mut object = reference(ix);
            object["file"] = json!(self.file(*ix));
            object["wave"] = json!(waves.get(ix));
            object["waitsFor"] = self.graph.needs(*ix).iter().map(reference).collect();
            object
        };
        let stages = self.stages().into_iter().map(|(stage, objects)| {
            json!({"name": stage.to_string(), "objects": objects.iter().map(sent).collect::<Value>()})
        });
        let omitted = self.plan.omitted.iter().map(|(ix, why)| {
            json!({"object": reference(ix), "file": self.file(*ix), "reason": why.to_string()})
        });
        super::json::document(&json!({
            "stages": stages.collect::<Value>(),
            "omitted": omitted.collect::<Value>(),
            "steps": self.steps(),
            "commands": self.recipe.commands,
            "byHand": self.recipe.by_hand,
            "refusal": self.recipe.refusal.as_ref().map(ToString::to_string),
        }))
    }
}

pub fn numbered(steps: &[impl Display]) -> Vec<String> {
    steps.iter().zip(1..).map(|(step, number)| format!("{number}. {step}")).collect()
}

/// Names each object that the user may expect to be sent. Where many are omitted as asked, it counts.
pub fn omissions(graph: &Graph<'_>, omitted: &[(ObjectIx, Omission)]) -> String {
    const MANY: usize = 5;
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    omitted.iter().for_each(|&(ix, why)| by_reason.entry(why).or_default().push(ix));
    let mut lines = Vec::new();
    for (why, objects) in by_reason {
        let named = |ix| format!("{} in {}", graph.id(ix), graph.package.source_of(ix).label);
        if why.is_expected() && objects.len() > MANY {
            let (first, more) = (named(objects[0]), objects.len() - 1);
            lines.push(format!("omit {first}, and {more} more that `gatefold plan` lists: {why}"));
        } else {
            lines.extend(objects.into_iter().map(|ix| format!("omit {}: {why}", named(ix))));
        }
    }
    printed(lines)
}

pub fn printed(lines: Vec<String>) -> String {
    lines.iter().map(|line| format!("{}\n", printable(line))).collect()
}

/// Each item, its branch, and what continues the trunk below it.
fn branches<T>(items: &[T]) -> impl Iterator<Item = (&T, &'static str, &'static str)> {
    items.iter().enumerate().map(|(at, item)| {
        if at + 1 == items.len() {
            (item, "└── ", "    ")
        } else {
            (item, "├── ", "│   ")
        }
    })
}

fn mermaid_label(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '/' | '-' | '.');
    text.chars()
        .map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) })
        .collect()
}
