//! Policy that can keep a cluster from starting the Pods that it needs in order to recover.

use serde_json::{Value, json};

use crate::admission::{self, Hook};
use crate::engine::{Root, Step};
use crate::finding::{Findings, Lack, RuleId, counted};
use crate::gatekeeper::action::{Action, Point, takes};
use crate::gatekeeper::labels::NAME_LABEL;
use crate::gatekeeper::versions::{Feature, SET_THE_KEY};
use crate::gatekeeper::webhook::Webhook;
use crate::gatekeeper::workload::Workload;
use crate::gatekeeper::{self, Class, Criteria, Home, Source, Subject};
use crate::krm::{GroupKind, ObjectIx};
use crate::policy::{binding_of, namespace_labels, self_denying};
use crate::rules::Context;
use crate::schema::placeholder;
use crate::yaml::Path;

const SYSTEM: &str = "kube-system";

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let is_heeded = |ix| !cx.graph.ignores(ix, RuleId::LockOut);
    let constraints = cx.graph.of_class(Class::Constraint).map(|(ix, _)| ix);
    let mut denying: Vec<_> =
        constraints.filter(|&ix| is_heeded(ix) && denies_system_pods(cx, ix)).collect();
    let is_watched = is_system_watched(cx);
    denying.retain(|&ix| is_watched || cx.denies_despite_exemptions(ix) != Some(false));
    if let Some(&first) = denying.first() {
        let others = match denying.len() - 1 {
            0 => String::new(),
            more => format!(", like {} in this package,", counted(more, "other")),
        };
        let mut message = format!(
            "this constraint{others} can deny Pods in {SYSTEM}, such as those of DNS and networking"
        );
        let mut help = format!("add {SYSTEM} to excludedNamespaces");
        let since = Feature::PolicyScope.since();
        let mut despite = denying.iter().map(|&ix| cx.denies_despite_exemptions(ix));
        match despite.find(|despite| *despite != Some(false)) {
            None => help += ", or exclude it for all policies in Gatekeeper's Config",
            Some(Some(_)) => {
                help += "; on this Gatekeeper no exemption in its Config or its webhook holds for a CEL template";
            }
            Some(None) => {
                if !is_watched {
                    message = format!("before Gatekeeper {since}, {message}");
                }
                help += &format!(
                    "; an exemption in Gatekeeper's Config or webhook holds for a CEL template only from {since}, so {SET_THE_KEY} to rely on one"
                );
            }
        }
        out.warning((first, Path::of(&["spec", "match"])), message, help).lack =
            Some(Lack::Exemption);
    }
    for ix in self_denying(&cx.graph, cx.install()) {
        let message = "this constraint names no kind, so it also denies Gatekeeper's own objects, and with them its own rollback";
        let help = "list the kinds that it is for under match.kinds; a list of namespaces does not keep out what has none";
        out.warning((ix, Path::of(&["spec", "match", "kinds"])), message, help);
    }
    let hooks = admission::hooks(&cx.graph);
    let mut blocking = hooks
        .iter()
        .filter(|hook| is_heeded(hook.object))
        .filter_map(|hook| Some((hook, blocked_home(cx, hook)?)));
    if let Some((hook, namespace)) = blocking.next() {
        let message = format!(
            "{} fails closed and covers its own namespace, so once its Pods are gone none can start",
            hook.describe()
        );
        let help =
            format!("exclude {namespace} in its namespaceSelector, by the label {NAME_LABEL}");
        out.warning((hook.object, hook.field.key("failurePolicy")), message, help);
    }
}

/// Asks about a new Pod with no labels. Its namespace has only the labels that the package gives it.
fn with_new_pod<T>(
    cx: &Context<'_>,
    namespace: &str,
    ask: impl Fn(Subject<'_>, Home<'_>) -> T,
) -> T {
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace}});
    let labels = namespace_labels(&cx.graph, namespace).unwrap_or(Value::Null);
    ask(Subject(&pod), Home::named(namespace, Some(&labels)))
}

fn is_system_watched(cx: &Context<'_>) -> bool {
    let install = cx.install();
    with_new_pod(cx, SYSTEM, |pod, home| cx.exemptions().is_reviewed(pod, home))
        && !install.webhooks.iter().any(|hook| is_exempted_by_rewrite(cx, hook, SYSTEM))
}

fn is_exempted_by_rewrite(cx: &Context<'_>, hook: &Hook<'_>, namespace: &str) -> bool {
    let mut own = cx
        .rewrites
        .all
        .iter()
        .filter(|each| (each.hook.object, each.hook.name) == (hook.object, hook.name));
    own.any(|each| each.skipped.iter().any(|name| name == namespace))
}

fn denies_system_pods(cx: &Context<'_>, ix: ObjectIx) -> bool {
    let constraint = &cx.package[ix];
    let pod = GroupKind::new("", "Pod");
    let selectors = gatekeeper::selectors(constraint.node, Class::Constraint);
    let mut selecting = selectors.iter().filter(|selector| selector.selects(pod)).peekable();
    // One that takes every kind is about Pods only if its code is.
    let reads_pods = || {
        let reads = cx
            .code()
            .reads_for(&cx.graph, ix)
            .into_iter()
            .flat_map(|reads| reads.under(Root::Object));
        reads
            .filter_map(|read| read.steps.get(1).and_then(Step::key))
            .any(|field| Workload::with_field(field) == Some(Workload::Pod))
    };
    let is_on_pods = selecting.peek().is_some()
        && (selecting.any(|selector| !selector.kinds.is_empty()) || reads_pods());
    let criteria = Criteria::of(constraint.node);
    let covers_system =
        with_new_pod(cx, SYSTEM, |pod, home| criteria.matches(pod, home, Source::Original))
            == Ok(true)
            && !constraint.node.dig(&["spec", "match"]).is_some_and(placeholder::is_in);
    let denies = takes(constraint.node, Action::Deny, Point::Webhook)
        || binding_of(&cx.graph, ix).is_some_and(|binding| binding.action == Action::Deny);
    is_on_pods && covers_system && denies
}

/// The namespace of the service behind a webhook, if the webhook would refuse new Pods there.
fn blocked_home<'a>(cx: &Context<'_>, hook: &Hook<'a>) -> Option<&'a str> {
    let name = hook.node.text_at(&["clientConfig", "service", "namespace"])?;
    let is_wide = hook.serves_gatekeeper()
        || hook
            .rules()
            .any(|rule| rule.texts_at(&["resources"]).iter().any(|name| name.starts_with('*')));
    let is_narrowed = ["objectSelector", "matchConditions"]
        .iter()
        .any(|key| hook.node.get(key).is_some_and(|value| !value.is_empty()));
    // Of a Namespace that is not in the package, only the name is known.
    let webhook = Webhook::read(hook.node);
    let are_labels_known = namespace_labels(&cx.graph, name).is_some()
        || webhook.namespace_labels.iter().all(|each| each.key == NAME_LABEL);
    let is_skipped = is_exempted_by_rewrite(cx, hook, name);
    let fails_closed = hook.node.text_at(&["failurePolicy"]).is_none_or(|policy| policy == "Fail");
    let is_covered = are_labels_known
        && with_new_pod(cx, name, |pod, home| webhook.is_sent(pod, home))
        && !is_skipped;
    (fails_closed && is_wide && !is_narrowed && is_covered).then_some(name)
}
