//! What each object is for. Only deployed objects are checked, edited and moved.

use foldhash::HashSet;

use super::apart::Folders;
use crate::applier::{Candidate, Listing};
use crate::config::marks::Generated;
use crate::config::{self, Config};
use crate::gatekeeper::{self, Class, suite};
use crate::krm::kustomization::{self, Kustomizations};
use crate::krm::{Object, ObjectIx, Package, RelPath, Visibility, annotations, kptfile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Deployed(Class),
    /// Hidden by a `.krmignore`, or by `exclude`.
    Ignored,
    /// In a file of a Helm chart.
    Chart,
    /// No kustomization lists it, and the applier goes by those lists.
    Unlisted,
    Kptfile,
    Inventory,
    Kustomization,
    /// Read by a kustomization's patches or generators.
    KustomizeInput,
    FunctionConfig,
    Suite,
    Fixture,
    /// One of the Flux Kustomizations that apply the stages.
    Flux,
    LocalConfig,
    /// Shaped like an object, but the configuration of some other tool.
    Foreign,
    /// It lacks an apiVersion, a kind or a name.
    Incomplete,
}

pub fn assign(
    package: &Package<'_>,
    config: &Config,
    kustomizations: &Kustomizations<'_>,
    listing: &Listing,
) -> Vec<Role> {
    let files = NamedFiles::collect(package, kustomizations);
    let charts = Folders::charts(package);
    let is_unlisted = |file| !(config.applier().sends)(&Candidate::plain(file, listing));
    let roles = package.objects().map(|(ix, object)| {
        let is_in = |files: &HashSet<RelPath>| {
            object.file.as_ref().is_some_and(|file| files.contains(file))
        };
        match object.group_kind {
            _ if charts.holding(object).is_some() => Role::Chart,
            _ if is_in(&files.fixtures) => Role::Fixture,
            _ if package.source_of(ix).visibility != Visibility::Visible => Role::Ignored,
            kptfile::KIND => Role::Kptfile,
            _ if kptfile::holds_inventory(object) => Role::Inventory,
            _ if kustomization::is_kustomization(object) => Role::Kustomization,
            _ if gatekeeper::is_for_gator(object) => Role::Suite,
            _ if is_in(&files.kustomize_inputs) => Role::KustomizeInput,
            // kpt reads only the first document of a configPath.
            _ if is_in(&files.function_configs) && is_first_in_file(package, ix) => {
                Role::FunctionConfig
            }
            _ if is_function_config(package, object) => Role::FunctionConfig,
            _ if object.is_local_config() => Role::LocalConfig,
            _ if is_foreign(object) => Role::Foreign,
            _ if !object.is_complete() => Role::Incomplete,
            _ if matches!(
                Generated::of(object),
                Some(Generated::FluxPre | Generated::FluxPost | Generated::FluxGoverned)
            ) =>
            {
                Role::Flux
            }
            _ if object.file.as_ref().is_some_and(is_unlisted) => Role::Unlisted,
            _ => Role::Deployed(Class::of(object)),
        }
    });
    roles.collect()
}

/// Groups whose files often lie in a repository, and that no API server serves.
const OTHER_TOOLS: [&str; 6] =
    ["backstage.io", "eksctl.io", "k3d.io", "kind.x-k8s.io", "kubeadm.k8s.io", "skaffold"];

fn is_foreign(object: &Object<'_>) -> bool {
    OTHER_TOOLS.contains(&object.group())
}

fn is_first_in_file(package: &Package<'_>, ix: ObjectIx) -> bool {
    package[ix].file.as_ref().is_some_and(|file| package.objects_in(file).first() == Some(&ix))
}

fn is_function_config(package: &Package<'_>, object: &Object<'_>) -> bool {
    let is_ours = || {
        package.function_config().is_some_and(|ours| {
            let data = |node: crate::yaml::Node<'_>| node.get("data").map(|data| data.to_json());
            ours.text_at(&["metadata", "name"]) == Some(object.name)
                && data(ours) == data(object.node)
        })
    };
    object.group_kind == config::KIND
        || object.annotation(annotations::FUNCTION).is_some()
        || (object.group_kind == crate::krm::GroupKind::CONFIG_MAP && is_ours())
}

/// Files that another file names, and so gives a purpose.
#[derive(Default)]
struct NamedFiles {
    fixtures: HashSet<RelPath>,
    function_configs: HashSet<RelPath>,
    kustomize_inputs: HashSet<RelPath>,
}

impl NamedFiles {
    fn collect(package: &Package<'_>, kustomizations: &Kustomizations<'_>) -> Self {
        let mut files = Self::default();
        let mut policies = Vec::new();
        files.function_configs.extend(package.config_file.clone());
        for (_, object) in package.objects() {
            if object.group_kind == kptfile::KIND {
                files.function_configs.extend(
                    kptfile::steps(object).iter().filter_map(|step| step.config_file(object)),
                );
            }
            for reference in suite::references(object) {
                match reference.policy {
                    Some(_) => policies.push(reference.file),
                    None => drop(files.fixtures.insert(reference.file)),
                }
            }
        }
        for found in kustomizations.iter() {
            let objects = found.inputs.iter().flat_map(|file| package.objects_in(file));
            let named = objects.flat_map(|&ix| kustomization::plugin_inputs(&package[ix]));
            files.kustomize_inputs.extend(named.filter_map(|path| found.folder.resolve(path)));
            files.kustomize_inputs.extend(found.inputs.iter().cloned());
        }
        for entry in kustomizations.iter().flat_map(|found| &found.entries) {
            entry.target.as_ref().map(|resource| files.kustomize_inputs.remove(resource));
        }
        for policy in &policies {
            files.fixtures.remove(policy);
        }
        files
    }
}
