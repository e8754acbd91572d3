//! Files that are not meant for the cluster, lying where the applier will pick them up.

use super::Context;
use crate::config::{Applier, Stage};
use crate::finding::Findings;
use crate::graph::Role;
use crate::krm::{ObjectIx, RelPath, Visibility};

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let help = match cx.config.applier {
        Applier::Argocd => {
            "exclude the file in the Application's source.directory, or list the others in a kustomization.yaml"
        }
        Applier::Kubectl => "move the file out of the folders that kubectl applies",
        _ => "annotate it with config.kubernetes.io/local-config: \"true\"",
    };
    for (ix, object) in cx.package.objects().filter(|(_, object)| !object.kind().is_empty()) {
        let what = match cx.graph.role(ix) {
            Role::Fixture => "test fixture",
            Role::Suite => "gator file",
            Role::FunctionConfig => "function configuration",
            Role::Inventory if !cx.config.applier.reads_depends_on() => "inventory",
            Role::LocalConfig => "local-config object",
            _ => continue,
        };
        if object.file.as_ref().is_some_and(|file| would_apply(cx, ix, file)) {
            out.warning(
                ix,
                format!("{} would apply this {what}", applier_name(cx.config.applier)),
                help,
            );
        }
    }
}

fn would_apply(cx: &Context<'_>, ix: ObjectIx, file: &RelPath) -> bool {
    let is_marked = cx.package[ix].is_local_config();
    let goes_by_list = cx.graph.listing.is_kept_by_user || cx.layout.flux_file.is_some();
    match cx.config.applier {
        Applier::Kpt => {
            !is_marked && cx.package.source_of(ix).visibility != Visibility::HiddenByRoot
        }
        Applier::Kubectl => !cx.layout.is_split || Stage::of_path(file).0.is_some(),
        _ if goes_by_list => !is_marked && cx.graph.listing.reaches(file),
        Applier::Argocd => true,
        Applier::Flux | Applier::ConfigSync => !is_marked,
    }
}

fn applier_name(applier: Applier) -> &'static str {
    match applier {
        Applier::Kpt => "kpt live apply",
        Applier::Kubectl => "kubectl apply -R",
        Applier::Flux => "Flux",
        Applier::Argocd => "an Argo CD directory application",
        Applier::ConfigSync => "Config Sync",
    }
}
