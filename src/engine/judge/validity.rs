//! Whether Gatekeeper takes a constraint at all.

use crate::gatekeeper::labels::is_object_name;
use crate::gatekeeper::{Template, label_selector, schemas};
use crate::krm::Object;
use crate::schema::{self, Dialect, Problem, Schema};
use crate::yaml::{Node, Path, Trail};

pub struct Refusal {
    /// Whether a value breaks the schema. A suite's `invalid` expects just this.
    pub is_by_schema: bool,
    pub reason: String,
}

pub fn refusal<'a>(constraint: &Object<'a>, template: &Object<'a>) -> Option<Refusal> {
    let other = |reason| Some(Refusal { is_by_schema: false, reason });
    let (template, kind) = (Template(template), constraint.kind());
    if template.kind() != Some(kind) {
        return other(format!("its template does not define the kind {kind}"));
    }
    if !is_object_name(constraint.name) && !constraint.name.contains("${") {
        return other(format!("{:?} is not a valid name", constraint.name));
    }
    let spec = constraint.node.get("spec").filter(|spec| !spec.is_null())?;
    let general = Schema::read(schemas::constraint_spec()?, Dialect::Structural);
    let mut found = schema::validate(spec, &general, &Trail::Start(&["spec"]));
    match (spec.get("parameters").filter(|given| !given.is_null()), template.parameters()) {
        (Some(given), Some(own)) => {
            found.extend(schema::validate(given, &own, &Trail::Start(&["spec", "parameters"])));
        }
        (Some(_), None) => return other("its template takes no parameters".into()),
        _ => {}
    }
    let refused = found.iter().filter(|violation| violation.problem.is_refusal());
    let is_unknown =
        |violation: &schema::Violation<'_>| matches!(violation.problem, Problem::Unknown { .. });
    if let Some(violation) = refused.min_by_key(|violation| is_unknown(violation)) {
        let reason = format!("{} {violation}", violation.at);
        return Some(Refusal { is_by_schema: !is_unknown(violation), reason });
    }
    let is_malformed =
        |selector: Node<'_>| !label_selector::faults(selector, &Path::default()).is_empty();
    let malformed = ["labelSelector", "namespaceSelector"]
        .into_iter()
        .find(|key| spec.dig(&["match", key]).is_some_and(is_malformed))?;
    other(format!("spec.match.{malformed} is malformed"))
}
