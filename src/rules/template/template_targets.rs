//! A template has exactly one target, and that is Gatekeeper's.

use crate::finding::{Findings, counted};
use crate::gatekeeper::Class;
use crate::gatekeeper::code::Target;
use crate::rules::Context;
use crate::schema::placeholder::fill;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, template) in cx.graph.of_class(Class::Template) {
        let mut refuse = |field, problem: String, help: String| {
            out.error(
                (ix, field),
                format!("Gatekeeper will refuse this template: {problem}"),
                help,
            );
        };
        let count = template.node.items_at(&["spec", "targets"]).count();
        let Some(Target(target)) = Target::of(template.node).filter(|_| count == 1) else {
            refuse(
                Path::of(&["spec", "targets"]),
                format!("it has {}", counted(count, "target")),
                format!(
                    "list exactly one target, {}; put several engines under its `code`",
                    Target::NAME
                ),
            );
            continue;
        };
        let name = fill(target.node.text_at(&["target"]).unwrap_or_default());
        if let Some(name) = name.filter(|name| name != Target::NAME) {
            let help = format!("write `target: {}`", Target::NAME);
            refuse(target.field.key("target"), format!("it knows no target {name:?}"), help);
        }
        let operations = target.node.texts_at(&["operations"]);
        if operations.len() > 1 && operations.contains(&"*") {
            let problem = "its operations have others beside *".into();
            refuse(
                target.field.key("operations"),
                problem,
                "keep either the * or the others".into(),
            );
        }
    }
}
