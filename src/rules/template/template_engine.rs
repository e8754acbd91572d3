//! A template needs code for an engine that Gatekeeper has, and says which in the right place.

use strum::VariantNames;

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::gatekeeper::code::{Engine, Target};
use crate::krm::ObjectIx;
use crate::rules::Context;
use crate::rules::wording::choose;
use crate::schema::placeholder::{self, settled};

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, template) in cx.graph.of_class(Class::Template) {
        let has_one = template.node.items_at(&["spec", "targets"]).count() == 1;
        if let Some(target) = Target::of(template.node).filter(|_| has_one) {
            engines(ix, &target, out);
            unread_parts(ix, &target, out);
        }
    }
}

fn engines(ix: ObjectIx, target: &Target<'_>, out: &mut Findings) {
    let names: Vec<_> = target.0.items("code").filter_map(|entry| entry.get("engine")).collect();
    let unknown: Vec<_> = names
        .iter()
        .filter(|name| settled(name.node).is_some_and(|name| name.parse::<Engine>().is_err()))
        .collect();
    let has_code = target.has_rego_field() || unknown.len() < names.len();
    if !has_code && unknown.is_empty() {
        let message = "Gatekeeper will refuse this template: it has no code";
        out.error((ix, target.0.field.clone()), message, "add `rego`, or an engine under `code`");
    }
    for name in unknown {
        let (place, help) =
            ((ix, name.field.clone()), choose(name.text(), Engine::VARIANTS.iter().copied()));
        let problem = format!("it has no engine {:?}", name.text());
        match has_code {
            true => out.warning(place, format!("Gatekeeper ignores this code: {problem}"), help),
            false => {
                out.error(place, format!("Gatekeeper will refuse this template: {problem}"), help)
            }
        };
    }
}

fn unread_parts(ix: ObjectIx, target: &Target<'_>, out: &mut Findings) {
    match (target.source(Engine::Rego), target.has_rego_field()) {
        (Some(source), true) => {
            let message =
                "Gatekeeper ignores this Rego, because the target's `rego` field replaces it";
            out.warning((ix, source.field), message, "keep only one of the two");
        }
        (Some(source), false) => {
            if let Some(libs) = target.0.get("libs").filter(|libs| !libs.node.is_empty()) {
                let message = "Gatekeeper reads these libs only beside the target's `rego` field";
                out.warning((ix, libs.field), message, "move them into the Rego engine's `source`");
            }
            let version = source.get("version").filter(|version| !placeholder::is_in(version.node));
            if let Some(version) =
                version.filter(|version| !matches!(version.text(), "" | "v0" | "v1"))
            {
                let message = format!("Gatekeeper takes the version {:?} for v0", version.text());
                out.warning((ix, version.field), message, "write v0 or v1");
            }
        }
        (None, _) => {}
    }
    let Some(cel) = target.source(Engine::Cel).filter(|cel| cel.node.is_map()) else { return };
    if cel.get("validations").is_none_or(|all| all.node.is_empty()) {
        let (place, help) = ((ix, cel.field.clone()), "add `validations`, or remove this engine");
        match target.generates_policy() {
            true => out.error(
                place,
                "Gatekeeper will refuse this template: its CEL has no validations",
                help,
            ),
            false => out.warning(
                place,
                "this template enforces nothing: its CEL has no validations",
                help,
            ),
        };
    }
    for (list, reserved) in [("variables", &["params", "anyObject"][..]), ("matchCondition", &[])] {
        for name in cel.items(list).filter_map(|entry| entry.get("name")) {
            if reserved.contains(&name.text()) || name.text().starts_with("gatekeeper_internal_") {
                let message = format!(
                    "Gatekeeper will refuse this template: the name {:?} is its own",
                    name.text()
                );
                out.error((ix, name.field), message, "choose another name");
            }
        }
    }
}
