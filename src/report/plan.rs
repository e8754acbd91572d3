//! The stages, what waits for what, and the commands that deploy them.

use std::fmt::Write;

use serde_json::{Value, json};

use super::diagnostic::ObjectRef;
use super::printable;
use crate::config::Stage;
use crate::finding::counted;
use crate::gatekeeper::Class;
use crate::graph::recipe::Recipe;
use crate::graph::{Graph, Layout};
use crate::krm::ObjectIx;

pub struct Plan<'p> {
    pub graph: &'p Graph<'p>,
    pub layout: &'p Layout,
    pub recipe: Recipe,
}

impl Plan<'_> {
    fn stages(&self) -> [(Stage, Vec<ObjectIx>); 2] {
        let (pre, post) =
            self.graph.in_order().into_iter().partition(|&ix| self.graph.stage(ix) == Stage::Pre);
        [(Stage::Pre, pre), (Stage::Post, post)]
    }

    pub fn text(&self) -> String {
        let mut out = String::new();
        let mut line = |text: String| out.extend([&printable(&text), "\n"]);
        for (stage, objects) in self.stages() {
            line(format!("{stage} ({})", counted(objects.len(), "object")));
            for (ix, branch, trunk) in branches(&objects) {
                let file = self.layout.file_of(self.graph, ix).map(|file| format!("  {file}"));
                line(format!("{branch}{}{}", self.graph.id(ix), file.unwrap_or_default()));
                for (need, twig, _) in branches(self.graph.needs(ix)) {
                    line(format!("{trunk}{twig}waits for {}", self.graph.id(need)));
                }
            }
            if let (Stage::Pre, templates @ 1..) =
                (stage, self.graph.of_class(Class::Template).count())
            {
                line(format!("wait for Gatekeeper to take in {}", counted(templates, "template")));
            }
        }
        for (title, commands) in
            [("Deploy with:", &self.recipe.commands), ("Or by hand:", &self.recipe.by_hand)]
        {
            if !commands.is_empty() {
                line(String::new());
                line(title.to_owned());
                commands.iter().for_each(|command| line(format!("  {command}")));
            }
        }
        out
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
        let object = |ix: &ObjectIx| {
            let mut object = reference(ix);
            object["file"] = json!(self.layout.file_of(self.graph, *ix));
            object["waitsFor"] = self.graph.needs(*ix).iter().map(reference).collect();
            object
        };
        let stages = self.stages().map(|(stage, objects)| json!({"name": stage.to_string(), "objects": objects.iter().map(object).collect::<Value>()}));
        super::json::document(
            &json!({"stages": stages, "commands": self.recipe.commands, "byHand": self.recipe.by_hand}),
        )
    }
}

/// Each item, its branch, and what continues the trunk below it.
fn branches(items: &[ObjectIx]) -> impl Iterator<Item = (ObjectIx, &'static str, &'static str)> {
    let branch = |(at, &ix)| {
        if at + 1 == items.len() {
            (ix, "└── ", "    ")
        } else {
            (ix, "├── ", "│   ")
        }
    };
    items.iter().enumerate().map(branch)
}

fn mermaid_label(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '/' | '-' | '.');
    text.chars()
        .map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) })
        .collect()
}
