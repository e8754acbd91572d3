//! A constraint must have an apiVersion that Gatekeeper serves.

use foldhash::HashSet;

use crate::finding::Findings;
use crate::gatekeeper::{CONSTRAINTS, Class};
use crate::graph::Role;
use crate::krm::builtin::{self, Resource};
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let crds = cx.graph.of_class(Class::Crd).filter_map(|(_, crd)| Resource::defined_by(crd));
    let defined: HashSet<_> =
        crds.chain(builtin::resources().iter().copied()).map(|known| known.group_kind).collect();
    for (ix, object) in cx.package.objects().filter(|(_, object)| !object.name.is_empty()) {
        let has_template =
            || cx.graph.template(object.kind()).is_some() || cx.config.is_external(object.kind());
        let has_policy_spec = || {
            ["match", "parameters", "enforcementAction"]
                .iter()
                .any(|key| object.node.dig(&["spec", key]).is_some())
        };
        let is_wrong = match cx.graph.role(ix) {
            Role::Deployed(Class::Constraint) => {
                !matches!(object.version(), "v1beta1" | "v1alpha1")
            }
            Role::Incomplete => cx.graph.is_constraint_without_api_version(ix),
            Role::Deployed(Class::Other | Class::Setting) if has_template() => {
                !defined.contains(&object.group_kind)
                    && (object.api_version.contains("gatekeeper") || has_policy_spec())
            }
            _ => false,
        };
        if is_wrong {
            let message = match object.api_version {
                "" => "this constraint has no apiVersion".to_owned(),
                other => format!("Gatekeeper does not serve constraints as {other:?}"),
            };
            let field = if object.api_version.is_empty() { "kind" } else { "apiVersion" };
            out.error(
                (ix, Path::of(&[field])),
                message,
                format!("write `apiVersion: {CONSTRAINTS}/v1beta1`"),
            );
        }
    }
}
