//! What a constraint does about a violation must be an action and a place that Gatekeeper knows.

use strum::VariantNames;

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::gatekeeper::action::{Action, Point, takes};
use crate::gatekeeper::code::{Engine, Located, Target};
use crate::krm::ObjectIx;
use crate::rules::Context;
use crate::rules::wording::choose;
use crate::schema::placeholder::{fill, settled};
use crate::yaml::Path;

const SCOPED: &str = "scopedEnforcementActions";
const DENIED: &str = "Gatekeeper will deny this constraint";
const PLAIN_ACTIONS: [&str; 3] = ["deny", "dryrun", "warn"];

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let field = |key| Path::of(&["spec", key]);
    for (ix, constraint) in cx.graph.of_class(Class::Constraint) {
        let Some(spec) = constraint.node.get("spec") else { continue };
        let written = spec.get("enforcementAction").filter(|action| !action.is_null());
        let Some(action) = written.map_or(Some("deny".into()), settled) else { continue };
        let has_scopes = || spec.get(SCOPED).is_some_and(|scopes| !scopes.is_empty());
        match action.parse() {
            Err(_) if action.is_empty() => {
                let message = "an empty enforcementAction neither denies nor warns";
                out.warning(
                    (ix, field("enforcementAction")),
                    message,
                    "write \"deny\", or remove it",
                );
            }
            Err(_) => {
                let help = choose(&action, Action::VARIANTS.iter().copied());
                out.error(
                    (ix, field("enforcementAction")),
                    format!("{DENIED}: it knows no action {action:?}"),
                    help,
                );
            }
            Ok(Action::Scoped) => {
                scoped(cx, ix, &Located { field: Path::of(&["spec"]), node: spec }, out)
            }
            Ok(_) if has_scopes() => {
                let message = format!(
                    "Gatekeeper ignores {SCOPED}, and takes the action {action} everywhere"
                );
                out.warning((ix, field(SCOPED)), message, "set `enforcementAction: scoped`");
            }
            Ok(_) => {}
        }
    }
    for (ix, expansion) in cx.graph.of_class(Class::Expansion) {
        let action = expansion.node.dig(&["spec", "enforcementAction"]).and_then(settled);
        if let Some(action) =
            action.filter(|action| !action.is_empty() && action.parse::<Action>().is_err())
        {
            let message = format!(
                "Gatekeeper knows no action {action:?}, so expanded objects are never denied"
            );
            out.warning((ix, field("enforcementAction")), message, choose(&action, PLAIN_ACTIONS));
        }
    }
}

fn scoped(cx: &Context<'_>, ix: ObjectIx, spec: &Located<'_>, out: &mut Findings) {
    let (place, help) = (
        (ix, spec.field.key(SCOPED)),
        format!("list an action and its enforcementPoints under {SCOPED}"),
    );
    match spec.get(SCOPED) {
        None => {
            out.error(place, format!("{DENIED}: it is scoped, but has no {SCOPED}"), help);
        }
        Some(scopes) if scopes.node.is_empty() => {
            out.warning(place, "this constraint is enforced nowhere", help);
        }
        Some(_) if is_only_for_absent_cel(cx, ix) => {
            let message = "this constraint admits everything: vap.k8s.io runs only CEL, and its template has none";
            let help = "add the point validation.gatekeeper.sh, or give the template CEL";
            out.warning(place, message, help).related = cx.graph.template_of(ix);
        }
        Some(_) => {}
    }
    for scope in spec.items(SCOPED).filter(|scope| scope.node.is_map()) {
        let mut require =
            |holder: &Located<'_>, key: &'static str, noun: &str, choices: &[&'static str]| {
                let name = fill(holder.node.text_at(&[key]).unwrap_or_default());
                if let Some(name) = name.filter(|name| !choices.contains(&&**name)) {
                    let help = choose(&name, choices.iter().copied());
                    out.error(
                        (ix, holder.field.key(key)),
                        format!("{DENIED}: it knows no {noun} {name:?}"),
                        help,
                    );
                }
            };
        require(&scope, "action", "scoped action", &PLAIN_ACTIONS);
        for point in scope.items("enforcementPoints").filter(|point| point.node.is_map()) {
            require(&point, "name", "enforcement point", Point::VARIANTS);
        }
        if scope.get("enforcementPoints").is_none_or(|points| points.node.is_empty()) {
            let help = "list one under enforcementPoints, such as `name: validation.gatekeeper.sh`";
            out.error(
                (ix, scope.field),
                format!("{DENIED}: this action has no enforcement point"),
                help,
            );
        }
    }
}

fn is_only_for_absent_cel(cx: &Context<'_>, ix: ObjectIx) -> bool {
    let acts_at = |point| {
        [Action::Deny, Action::Warn].iter().any(|&action| takes(cx.package[ix].node, action, point))
    };
    let target =
        cx.graph.template_of(ix).and_then(|template| Target::of(cx.package[template].node));
    acts_at(Point::Vap)
        && !acts_at(Point::Webhook)
        && target.is_some_and(|target| target.source(Engine::Cel).is_none())
}
