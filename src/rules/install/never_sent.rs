//! A policy that waits for a request which the API server never sends to Gatekeeper.

use indexmap::IndexSet;

use crate::finding::{Findings, listing};
use crate::gatekeeper::action::{Action, Point, strongest, takes};
use crate::gatekeeper::code::Target;
use crate::gatekeeper::versions::{Feature, SET_THE_KEY};
use crate::gatekeeper::webhook::{ADMISSION_GROUP, OPERATIONS, Request};
use crate::gatekeeper::{self, Class, Selector, admission_policy};
use crate::krm::builtin::{Resource, SUBRESOURCE_KINDS};
use crate::krm::{GroupKind, ObjectIx};
use crate::policy::{binding_of, matched_resources, namespace_labels};
use crate::rules::Context;
use crate::rules::wording::{at_spot, choose};
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (&template, code) in &cx.code().templates {
        let mut reported = IndexSet::new();
        // Audit sends no operation.
        for (operation, at) in code
            .reads()
            .iter()
            .flat_map(|reads| &reads.operations)
            .filter(|each| !each.0.is_empty())
        {
            if let Some((message, help)) =
                unsent(cx, operation).filter(|_| reported.insert(operation.as_str()))
            {
                at_spot(out.warning((template, at.field.clone()), message, help), at);
            }
        }
        let Some(Target(target)) = Target::of(cx.package[template].node) else { continue };
        for operation in
            target.items("operations").filter(|operation| OPERATIONS.contains(&operation.text()))
        {
            if let Some((message, help)) =
                unsent(cx, operation.text()).filter(|_| reported.insert(operation.text()))
            {
                out.warning((template, operation.field), message, help);
            }
        }
    }
    for (ix, constraint) in cx.graph.of_class(Class::Constraint) {
        awaited_kinds(cx, ix, out);
        let acts = |action| takes(constraint.node, action, Point::Webhook);
        if acts(Action::Deny) || acts(Action::Warn) {
            kinds(cx, ix, out);
            namespaces(cx, ix, out);
        } else if strongest(constraint.node, &[Point::Audit]).is_some()
            && strongest(constraint.node, &[Point::Vap]).is_none_or(|it| it == Action::Dryrun)
        {
            only_audited(cx, ix, out);
        }
    }
}

fn webhook(cx: &Context<'_>) -> &'static str {
    if cx.install().webhooks.is_empty() {
        "Gatekeeper's default webhook"
    } else {
        "the webhook in this package"
    }
}

fn unsent(cx: &Context<'_>, operation: &str) -> Option<(String, String)> {
    if !OPERATIONS.contains(&operation) {
        return Some((
            format!("no request has the operation {operation:?}"),
            choose(operation, OPERATIONS),
        ));
    }
    let is_sent =
        cx.exemptions().takes(Request { operation: Some(operation), ..Request::default() });
    (!is_sent).then(|| {
        let help =
            format!("add {operation} to the operations of the webhook validation.gatekeeper.sh");
        (format!("{} is never sent {operation} requests", webhook(cx)), help)
    })
}

fn kinds(cx: &Context<'_>, ix: ObjectIx, out: &mut Findings) {
    let constraint = &cx.package[ix];
    let catalog = &cx.rewrites.catalog;
    let place = || (ix, Path::of(&["spec", "match", "kinds"]));
    let is_exempt = |each: &Resource<'_>| each.group_kind.group == ADMISSION_GROUP;
    let is_bound = binding_of(&cx.graph, ix).is_some();
    let is_unseen = |each: &Resource<'_>| {
        is_exempt(each) && !(is_bound && admission_policy::judges(each.group_kind))
    };
    if matched_resources(catalog, constraint).is_some_and(|all| all.iter().all(is_unseen)) {
        let message = "Kubernetes sends these kinds to no webhook, so only audit judges them";
        out.warning(
            place(),
            message,
            "restrict who may change them with RBAC, and use the action dryrun",
        );
        return;
    }
    // `policy-coverage` speaks for a webhook that gatefold has rewritten.
    let is_rewritten =
        cx.rewrites.all.iter().any(|each| each.hook.serves_gatekeeper() && !each.hook.mutates);
    let is_listed =
        |each: Resource<'_>| is_exempt(&each) || cx.exemptions().takes(Request::for_resource(each));
    let (mut connecting, mut unlisted) = (IndexSet::new(), IndexSet::new());
    for selector in gatekeeper::match_kinds(constraint.node) {
        for &kind in &selector.kinds {
            let groups = selector.groups_or_star().iter();
            let mut known =
                groups.flat_map(|group| catalog.resources_of(GroupKind { group, kind })).peekable();
            if SUBRESOURCE_KINDS.contains(&GroupKind::new("", kind)) {
                connecting.insert(kind);
            } else if !is_rewritten && known.peek().is_some() && !known.any(is_listed) {
                unlisted.insert(kind);
            }
        }
    }
    if let Some((message, help)) = unsent(cx, "CONNECT").filter(|_| !connecting.is_empty()) {
        out.warning(
            place(),
            format!("{message}, and only those carry {}", listing(connecting, "or")),
            help,
        );
    }
    if let Some((when, advice)) = while_the_webhook_decides(cx, ix).filter(|_| !unlisted.is_empty())
    {
        let message = format!("{when}{} is never sent a {}", webhook(cx), listing(unlisted, "or"));
        out.warning(place(), message, format!("{advice}add its resource to the webhook's rules"));
    }
}

/// What a message and its help begin with. `None` if an admission policy acts where the webhook does not.
fn while_the_webhook_decides(cx: &Context<'_>, constraint: ObjectIx) -> Option<(String, String)> {
    match cx.denies_despite_exemptions(constraint) {
        Some(true) => None,
        Some(false) => Some(Default::default()),
        None => Some((
            format!("from {}, ", Feature::PolicyScope.since()),
            format!("{SET_THE_KEY}; if it is such a version, "),
        )),
    }
}

/// The audit's requests have no operation and no user.
fn only_audited(cx: &Context<'_>, ix: ObjectIx, out: &mut Findings) {
    if !cx.code().reads_for(&cx.graph, ix).is_some_and(|it| it.needs_a_request) {
        return;
    }
    let is_logged = strongest(cx.package[ix].node, &[Point::Webhook]).is_some();
    let message = format!(
        "this constraint {}: its template needs the operation or the user, and the audit has neither",
        if is_logged { "shows nothing in the audit" } else { "can never fire" }
    );
    let help = "to see whom it would deny, use the action warn at validation.gatekeeper.sh";
    let place = (ix, Path::of(&["spec", "enforcementAction"]));
    out.warning(place, message, help).related = cx.graph.template_of(ix);
}

/// Every violation of the template waits for a kind that the constraint does not match.
fn awaited_kinds(cx: &Context<'_>, ix: ObjectIx, out: &mut Findings) {
    let ways = cx.code().reads_for(&cx.graph, ix).into_iter().flat_map(|reads| &reads.ways);
    let Some(awaited) = ways.map(|way| way.kind.as_deref()).collect::<Option<IndexSet<_>>>() else {
        return;
    };
    let may_match = |selector: &Selector<'_>| {
        selector.kinds.is_empty()
            || selector.kinds.iter().any(|kind| awaited.contains(kind) || kind.contains("${"))
    };
    if !awaited.is_empty()
        && !gatekeeper::selectors(cx.package[ix].node, Class::Constraint).iter().any(may_match)
    {
        let message = format!(
            "this constraint can never fire: its template waits for the kind {}",
            listing(awaited, "or")
        );
        let place = (ix, Path::of(&["spec", "match", "kinds"]));
        out.warning(place, message, "match that kind, or correct the Rego").related =
            cx.graph.template_of(ix);
    }
}

fn namespaces(cx: &Context<'_>, ix: ObjectIx, out: &mut Findings) {
    let field = ["spec", "match", "namespaces"];
    let names = cx.package[ix].node.texts_at(&field);
    let is_skipped = |name: &&str| {
        !name.contains(['*', '$'])
            && cx.exemptions().skips(name, namespace_labels(&cx.graph, name).as_ref())
    };
    if !names.is_empty() && names.iter().all(is_skipped) {
        let Some((when, advice)) = while_the_webhook_decides(cx, ix) else { return };
        let message = format!(
            "{when}Gatekeeper admits everything in {}, which its webhook or Config exempts",
            listing(names, "and")
        );
        out.warning(
            (ix, Path::of(&field)),
            message,
            format!("{advice}end that exemption, or remove this constraint"),
        );
    }
}
