//! How a package gets to the controller that applies it: what to commit, and what must point where.

use std::path::Path;

use super::shell::{RENDERED, word};
use super::{Build, Invocation};
use crate::applier::{Controller, Ordering};
use crate::config::{Key, Stage, Stages};
use crate::deploy::{Plan, Refusal};
use crate::finding::{RuleId, counted, listing};
use crate::gatekeeper::Class;
use crate::krm::RelPath;
use crate::layout::FLUX_FILE;

const MESSAGE: &str = "'Update the policy'";

pub struct Publishing<'p> {
    plan: &'p Plan<'p>,
    invocation: &'p Invocation,
    controller: &'static dyn Controller,
}

/// What the controller is given.
struct Output {
    /// The command that writes it, unless it is there already.
    render: Option<String>,
    /// As the user would type it. `None` for a stream.
    path: Option<String>,
    /// Its path in the Flux source.
    flux_path: Option<RelPath>,
}

impl<'p> Publishing<'p> {
    pub fn new(
        plan: &'p Plan<'p>,
        invocation: &'p Invocation,
        controller: &'static dyn Controller,
    ) -> Self {
        Self { plan, invocation, controller }
    }

    fn is_by_stage(&self) -> bool {
        self.plan.graph.config.applier().ordering == Ordering::FluxKustomizations
    }

    /// Its configuration is that of a release, which is neither split nor given a Flux file.
    fn is_chart(&self) -> bool {
        matches!(self.invocation.build, Some(Build::Chart { .. }))
    }

    fn has_pair(&self) -> bool {
        let mut templates =
            self.plan.sent_of(Class::Constraint).filter_map(|ix| self.plan.graph.template_of(ix));
        templates.any(|ix| self.plan.sent.binary_search(&ix).is_ok())
    }

    /// A build, a stream or a single file is split only when it is rendered into a folder.
    fn is_split_later(&self) -> bool {
        let (config, Invocation { build, is_file, root, .. }) =
            (self.plan.graph.config, self.invocation);
        self.is_by_stage()
            && config.stage.is_none()
            && (config.split() || self.is_chart())
            && (build.is_some() || *is_file || root == "-")
            && self.has_pair()
    }

    fn is_split(&self) -> bool {
        self.is_by_stage() && (self.plan.layout.is_split || self.is_split_later())
    }

    fn output(&self) -> Output {
        let (config, invocation) = (self.plan.graph.config, self.invocation);
        let flux_path = config.flux_path.clone().filter(|_| self.is_by_stage());
        let is_chart = self.is_chart();
        let is_stream = invocation.root == "-";
        let in_place = |render| Output {
            render,
            path: (!is_stream).then(|| invocation.root.clone()),
            flux_path: flux_path.clone(),
        };
        if !(is_chart || self.is_split_later()) {
            if !invocation.is_pending {
                return in_place(None);
            } else if invocation.build.is_none() && config.stage.is_none() && !is_stream {
                return in_place(Some(invocation.command("render", config)));
            }
        }
        let (root, inside) = (Path::new(&invocation.root), RelPath::default().child(RENDERED));
        let is_folder = !is_stream && !invocation.is_file;
        let is_own_path = |path: &RelPath| {
            let root = root.strip_prefix(".").unwrap_or(root);
            is_folder && (root.ends_with(path.as_str()) || Path::new(path.as_str()).ends_with(root))
        };
        // Where Flux is to look is where the output belongs, unless the source is there.
        let apart = flux_path.clone().filter(|path| !is_own_path(path) && !path.is_root());
        if apart.is_none() && is_folder && !is_chart {
            return Output {
                render: Some(invocation.rendering(&RelPath::default(), config)),
                path: Some(invocation.path(&inside)),
                flux_path: flux_path.map(|path| path.join(&inside)),
            };
        }
        let (path, mut config) = (apart.unwrap_or(inside), config.clone());
        if flux_path.as_ref().is_some_and(|given| *given != path) {
            // It is a valid path already.
            let _ = config.set(Key::FluxPath, path.as_str());
        }
        Output {
            render: Some(invocation.rendering_to(path.as_str(), &config)),
            path: Some(path.to_string()),
            flux_path: flux_path.and(Some(path)),
        }
    }

    pub fn commands(&self) -> Result<Vec<String>, Refusal> {
        let (Output { render, path, .. }, invocation) = (self.output(), self.invocation);
        let is_source = invocation.build.is_none() && invocation.root != "-";
        if let Some(render) =
            render.clone().filter(|_| is_source && self.plan.graph.config.stage.is_some())
        {
            return Err(Refusal::NeedsOutput(render));
        }
        let commit = match path {
            Some(path) => {
                vec![format!("git add {}", word(&path)), format!("git commit -m {MESSAGE}")]
            }
            None => vec![format!("git commit --all -m {MESSAGE}")],
        };
        let then = ["git push", self.controller.follow_command()].map(str::to_owned);
        Ok(render.into_iter().chain(commit).chain(then).collect())
    }

    /// How a sentence names a folder of the output.
    fn folder(&self, inside: &RelPath) -> String {
        let Output { path, flux_path, .. } = self.output();
        match (flux_path, path.as_deref()) {
            (Some(path), _) => format!("./{}", path.join(inside).as_str()),
            (None, Some(file)) if self.invocation.is_file && file == self.invocation.root => {
                format!("the folder of {file}")
            }
            (None, Some(".")) => "this folder".to_owned(),
            (None, Some(path)) => format!("the folder {path}"),
            (None, None) => "the folder that these objects come from".to_owned(),
        }
    }

    /// Those that have objects, each with their number.
    fn stages(&self) -> impl Iterator<Item = (Stage, usize)> {
        let count =
            |stage| self.plan.sent.iter().filter(|&&ix| self.plan.stage(ix) == stage).count();
        Stages::Three.iter().map(move |stage| (stage, count(stage))).filter(|(_, count)| *count > 0)
    }

    pub fn setup(&self) -> String {
        let config = self.plan.graph.config;
        let whole = self.controller.setup(&self.folder(&RelPath::default()));
        match config.stage {
            _ if !self.is_by_stage() => whole,
            _ if self.is_split() && config.ignore.contains(&RuleId::Flux) && !self.is_chart() => {
                let folders = self.stages().map(|(stage, _)| self.folder(&stage.folder()));
                format!(
                    "a Flux Kustomization of your own must have each of {} as its spec.path, and depend on the one before",
                    listing(folders, "and")
                )
            }
            _ if self.is_split() => {
                let file = self.plan.layout.flux_file.as_ref().map_or(FLUX_FILE, RelPath::as_str);
                format!(
                    "{whole}, or a folder above that lists it; {file} then adds one for each stage"
                )
            }
            Some(stage) if Stages::Three.iter().next() != Some(stage) => {
                format!("{whole}, and depend on that of the stage before")
            }
            None if self.has_pair() => format!(
                "{whole}; it applies nothing while a constraint's kind is missing, so commit each new template ahead of its constraints"
            ),
            _ => whole,
        }
    }

    pub fn steps(&self) -> Vec<String> {
        let (name, objects) = (self.controller.name(), |count| counted(count, "object"));
        let mut steps = vec![self.setup(), "commit the rendered package, and push".to_owned()];
        if self.is_split() {
            steps.extend(self.stages().map(|(stage, count)| {
                format!("{name} applies {stage} ({}), and prunes what has left it", objects(count))
            }));
            return steps;
        }
        let order = match self.plan.graph.config.applier().ordering {
            Ordering::SyncWaves => " wave by wave",
            Ordering::DependsOn => ", each constraint once its kind exists",
            Ordering::FluxKustomizations | Ordering::Commands => "",
        };
        let all = objects(self.plan.sent.len());
        steps.push(format!("{name} applies {all}{order}, and prunes what has left the package"));
        steps
    }
}
