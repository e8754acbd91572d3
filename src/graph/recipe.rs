//! The shell commands that deploy a rendered package.

use super::{Graph, Layout, Role};
use crate::config::{Applier, Stage};
use crate::gatekeeper::Class;
use crate::krm::{Form, RelPath};

pub struct Recipe {
    pub commands: Vec<String>,
    /// The same with the applier's own tools; empty where they cannot take the halves as they are.
    pub by_hand: Vec<String>,
}

/// One shell word that means `path`, and that no program takes for a flag.
fn word(path: &str) -> String {
    let path =
        if path.starts_with('-') && path != "-" { format!("./{path}") } else { path.to_owned() };
    shlex::try_quote(&path).map_or_else(|_| "PATH".to_owned(), Into::into)
}

impl Recipe {
    /// `root` is the package's path as the user would type it.
    pub fn new(graph: &Graph<'_>, layout: &Layout, root: &str) -> Self {
        let config = graph.config;
        let is_stream = graph.package.input.form == Form::Stream && !graph.package.has_files();
        let whole = word(if is_stream { "-" } else { root });
        let only = |commands: &[&str]| Self {
            commands: commands.iter().map(|&c| c.to_owned()).collect(),
            by_hand: Vec::new(),
        };
        match config.applier {
            Applier::Flux if layout.flux_file.is_some() => {
                only(&["git push", "flux get kustomizations --watch"])
            }
            Applier::Argocd => only(&["git push", "argocd app sync APPLICATION"]),
            Applier::ConfigSync => only(&["git push", "nomos status"]),
            _ if config.emit_crds && !layout.is_per_stage => {
                let apply = format!("kpt live apply {whole}");
                Self {
                    commands: init(graph, &RelPath::default(), &whole)
                        .into_iter()
                        .chain([apply])
                        .collect(),
                    by_hand: Vec::new(),
                }
            }
            _ => {
                let by_hand = if layout.is_split { by_hand(graph, layout, root) } else { None };
                Self {
                    commands: vec![format!("gatefold apply {whole}")],
                    by_hand: by_hand.unwrap_or_default(),
                }
            }
        }
    }

    /// For a package that is not rendered yet. Only `gatefold apply` can do without that.
    pub fn render_first(&mut self, root: &str, flags: Vec<(String, String)>) {
        let flags: String =
            flags.iter().map(|(flag, value)| format!(" --{flag}={}", word(value))).collect();
        let render = format!("gatefold render {}{flags}", word(root));
        match &mut self.commands[..] {
            [apply] if apply.starts_with("gatefold apply") => apply.push_str(&flags),
            _ => self.commands.insert(0, render.clone()),
        }
        if !self.by_hand.is_empty() {
            self.by_hand.insert(0, render);
        }
    }
}

fn init(graph: &Graph<'_>, folder: &RelPath, word: &str) -> Option<String> {
    let is_needed = graph.package.has_files() && graph.inventory_in(folder).is_none();
    is_needed.then(|| format!("kpt live init {word}"))
}

fn by_hand(graph: &Graph<'_>, layout: &Layout, root: &str) -> Option<Vec<String>> {
    let half = |stage: Stage| {
        word(&if root == "." {
            stage.to_string()
        } else {
            format!("{}/{stage}", root.trim_end_matches('/'))
        })
    };
    let (whole, wait) = (word(root), format!("gatefold wait {}", word(root)));
    let is_kpt = graph.config.applier == Applier::Kpt
        && graph.package.kptfile_in(&RelPath::default()).is_some();
    if is_kpt && layout.is_per_stage {
        let apply = |stage: Stage| {
            init(graph, &stage.folder(), &half(stage))
                .into_iter()
                .chain([format!("kpt live apply {}", half(stage))])
        };
        return Some(apply(Stage::Pre).chain([wait]).chain(apply(Stage::Post)).collect());
    }
    // kubectl sends every file that it finds, once, and in the order of their names.
    let has_setup = graph.deployed().any(|(ix, _)| {
        matches!(graph.class(ix), Some(Class::Crd | Class::Namespace | Class::Install))
    });
    let has_config = graph.config.applier != Applier::Kubectl
        && graph.package.objects().any(|(ix, object)| match graph.role(ix) {
            Role::Kustomization => true,
            Role::FunctionConfig => object.folder().is_some_and(|folder| !folder.is_root()),
            Role::Deployed(_) | Role::Kptfile => false,
            _ => Stage::holding(object).is_some(),
        });
    if has_setup || has_config {
        return None;
    }
    let kubectl = |stage| format!("kubectl apply --server-side -R -f {}", half(stage));
    let mut commands = vec![kubectl(Stage::Pre), wait];
    if is_kpt {
        commands.extend(init(graph, &RelPath::default(), &whole));
        commands.push(format!("kpt live apply {whole} --inventory-policy adopt"));
    } else {
        commands.push(kubectl(Stage::Post));
    }
    Some(commands)
}
