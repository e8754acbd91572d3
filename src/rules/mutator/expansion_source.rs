//! If `templateSource` is not in an object, Gatekeeper fails on that object instead of judging it.

use crate::finding::Findings;
use crate::gatekeeper::workload::Workload;
use crate::gatekeeper::{Class, Gvk};
use crate::rules::Context;
use crate::schema::placeholder::settled;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, template) in cx.graph.of_class(Class::Expansion) {
        let field = ["spec", "templateSource"];
        let Some(source) =
            template.node.dig(&field).and_then(settled).filter(|source| !source.is_empty())
        else {
            continue;
        };
        let mut warn = |message: String, help: String| {
            out.warning((ix, Path::of(&field)), message, help);
        };
        if source.contains(['[', ' ', '$']) || source.split('.').any(str::is_empty) {
            warn(
                format!("no object has a field {source:?}"),
                "write only names with dots between them, such as spec.template".into(),
            );
            continue;
        }
        let generated = template.node.text_at(&["spec", "generatedGVK", "kind"]);
        let wrong = Gvk::applied_by(template.node).find_map(|applied| {
            let right = match (Workload::of(applied.group_kind())?, generated?) {
                (workload, "Pod") => workload.pod_template()?,
                (Workload::CronJob, "Job") => "spec.jobTemplate",
                _ => return None,
            };
            (source != right).then_some((applied.kind, right))
        });
        if let Some(((kind, right), generated)) = wrong.zip(generated) {
            let help = format!("expand a {kind} with `templateSource: {right}`");
            warn(format!("a {kind} does not hold its {generated} in {source}"), help);
        }
    }
}
