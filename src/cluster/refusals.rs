//! Packages that would deploy something else than their author sees.

use foldhash::HashSet;

use crate::gatekeeper;
use crate::graph::{Graph, Role};
use crate::krm::Visibility;

/// kubectl would send the files as they are, which is not what kustomize builds from them.
pub fn for_kubectl(graph: &Graph<'_>) -> Result<(), String> {
    let sources = graph
        .package
        .input
        .sources
        .iter()
        .filter(|source| source.visibility == Visibility::Visible);
    let read: HashSet<_> = sources.filter_map(|source| source.path.as_ref()).collect();
    for found in graph.kustomizations.iter() {
        let is_known = |path| read.contains(path) || graph.kustomizations.get(path).is_some();
        let unknown =
            found.entries.iter().find(|entry| !entry.target.as_ref().is_some_and(is_known));
        if let Some(cause) = found.transform.or(unknown.map(|entry| entry.text)) {
            let folder = &found.folder;
            return Err(format!(
                "the kustomization in {folder}/ needs building ({cause}): run `kustomize build | gatefold apply -`"
            ));
        }
    }
    Ok(())
}

/// kpt prunes whatever it is not given, so nothing may be left out by accident.
pub fn for_kpt(graph: &Graph<'_>) -> Result<(), String> {
    if graph.config.stage.is_some() {
        return Err("with a stage, kpt would prune the other half; leave stage unset".into());
    }
    for (ix, object) in graph.package.objects().filter(|(_, object)| !object.is_local_config()) {
        let source = graph.package.source_of(ix);
        let problem = match graph.role(ix) {
            Role::Incomplete if object.is_nearly_complete() => {
                "lacks an apiVersion, a kind or a name"
            }
            Role::Ignored
                if source.visibility == Visibility::HiddenByNested
                    && object.is_complete()
                    && !gatekeeper::is_for_gator(object) =>
            {
                "is hidden by a nested .krmignore, which kpt live apply does not read"
            }
            _ => continue,
        };
        let message = format!(
            "this object {problem}, so it would be pruned if it is live; mend that, or mark it as local configuration"
        );
        return Err(source.error(object.node.range().start, message).to_string());
    }
    Ok(())
}
