use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::gatekeeper::exemptions::Exemptions;
use crate::gatekeeper::known_resource;
use crate::krm::builtin;
use crate::yaml::{Tree, View};

fn served(kind: GroupKind<'_>) -> Vec<ServedKind> {
    let known = builtin::resources().iter().filter(|known| {
        known.group_kind.kind == kind.kind && ["*", known.group_kind.group].contains(&kind.group)
    });
    let served = known.map(|known| ServedKind {
        group: known.group_kind.group.to_owned(),
        plural: known.plural.to_owned(),
        scope: known.scope,
    });
    served.collect()
}

fn yaml(text: &str) -> Value {
    Tree::parse(text.to_owned()).ok().unwrap().document(0).root().to_json()
}

fn constraint(criteria: Value) -> Value {
    json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "Ban", "spec": {"match": criteria}})
}

/// Gatekeeper's webhook, with a wildcard rule unless `fields` has others.
fn configuration(kind: GroupKind<'_>, mut fields: Value) -> Value {
    fields["name"] = "validation.gatekeeper.sh".into();
    if fields["rules"].is_null() {
        fields["rules"] = yaml("[{apiGroups: ['*'], operations: [CREATE], resources: ['*']}]");
    }
    json!({"apiVersion": format!("{}/v1", kind.group), "kind": kind.kind, "webhooks": [fields]})
}

#[derive(Default)]
struct Cluster {
    configurations: Vec<Value>,
    config: Option<Value>,
    expansions: Vec<Value>,
    namespaces: Vec<Value>,
}

impl Cluster {
    fn with_webhook(fields: &str) -> Self {
        Self { configurations: vec![configuration(VALIDATING, yaml(fields))], ..Self::default() }
    }

    fn excluding(self, process: &str, namespaces: &str) -> Self {
        let entry = format!("{{processes: ['{process}'], excludedNamespaces: {namespaces}}}");
        Self { config: Some(yaml(&format!("spec: {{match: [{entry}]}}"))), ..self }
    }

    fn admission(&self) -> Admission<'_> {
        Admission {
            configurations: &self.configurations,
            config: self.config.as_ref(),
            expansions: &self.expansions,
            namespaces: &self.namespaces,
            served: &served,
        }
    }

    fn cause(&self, criteria: &str) -> Option<Cause> {
        Some(self.admission().unreached(&constraint(yaml(criteria)))?.cause)
    }
}

const PODS_ONLY: &str = "rules: [{apiGroups: [''], operations: [CREATE], resources: [pods]}]";
const CONFIG_MAPS: &str = "{kinds: [{apiGroups: [''], kinds: [ConfigMap]}], namespaces: [default]}";

#[test]
fn each_cause_is_named_with_its_cure() {
    let not_default = format!(
        "namespaceSelector: {{matchExpressions: [{{key: {NAME_LABEL}, operator: NotIn, values: [default]}}]}}"
    );
    let mut labelled = Cluster::with_webhook(
        "namespaceSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}",
    );
    assert_eq!(labelled.cause(CONFIG_MAPS), None);
    labelled.namespaces.push(yaml("metadata: {name: default, labels: {skip: a}}"));
    for (cluster, words) in [
        (Cluster::default(), "has no validating webhook, so no request is sent to it; apply the"),
        (Cluster::with_webhook(PODS_ONLY), "never send it a ConfigMap; add"),
        (Cluster::with_webhook(&not_default), "leaves out the namespace default"),
        (labelled, "leaves out the namespace default"),
        (Cluster::with_webhook("objectSelector: {matchLabels: {a: c}}"), "its labelSelector"),
        (
            Cluster::with_webhook("{}").excluding("*", "[def*]"),
            "Config excludes the namespace default from the process webhook",
        ),
    ] {
        let mut policy = constraint(yaml(CONFIG_MAPS));
        policy["spec"]["match"]["labelSelector"] = yaml("matchLabels: {a: b}");
        let said = cluster.admission().unreached(&policy).unwrap().to_string();
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn what_is_unknown_or_no_webhooks_fault_raises_no_alarm() {
    let cluster = Cluster::with_webhook(PODS_ONLY).excluding("audit", "['*']");
    for criteria in [
        "{}",
        "kinds: [{apiGroups: [x.io], kinds: [Mouse]}]",
        "kinds: [{apiGroups: [''], kinds: [PodExecOptions]}]",
        "kinds: [{apiGroups: [policy], kinds: ['*']}]",
        "kinds: [{apiGroups: ['*'], kinds: [ValidatingWebhookConfiguration]}]",
        "{kinds: [{kinds: [Secret]}], namespaces: [a], excludedNamespaces: [a]}",
        "{kinds: [{kinds: [Secret]}], source: Generated}",
    ] {
        assert_eq!(cluster.cause(criteria), None, "{criteria}");
    }
    // `namespaces` does not narrow the kinds that have none.
    assert_eq!(Cluster::with_webhook("{}").excluding("*", "[a]").cause("namespaces: [a]"), None);
}

#[test]
fn a_workload_brings_its_pods_through_expansion() {
    let mut cluster = Cluster::with_webhook(
        "{rules: [{apiGroups: [batch], operations: ['*'], resources: [cronjobs]}], objectSelector: {matchLabels: {a: c}}}",
    );
    let pods = "kinds: [{apiGroups: [''], kinds: [Pod]}], labelSelector: {matchLabels: {a: b}}";
    for (from, to) in
        [("Job", "{version: v1, kind: Pod}"), ("CronJob", "{group: batch, version: v1, kind: Job}")]
    {
        assert!(matches!(cluster.cause(&format!("{{{pods}}}")), Some(Cause::Rules { .. })));
        let from = format!("[{{groups: [batch], versions: [v1], kinds: [{from}]}}]");
        cluster
            .expansions
            .insert(0, yaml(&format!("spec: {{applyTo: {from}, generatedGVK: {to}}}")));
    }
    assert_eq!(cluster.cause(&format!("{{{pods}}}")), None);
    assert!(cluster.cause(&format!("{{{pods}, source: Original}}")).is_some());
}

#[test]
fn a_mutator_needs_the_mutating_webhook_and_its_own_process() {
    let mutator = yaml(
        "{apiVersion: mutations.gatekeeper.sh/v1, kind: Assign, spec: {applyTo: [{groups: [''], versions: [v1], kinds: [Pod]}]}}",
    );
    let cause = |cluster: &Cluster| Some(cluster.admission().unreached(&mutator)?.cause);
    let mut cluster = Cluster::with_webhook("{}").excluding("webhook", "['*']");
    assert_eq!(cause(&cluster), Some(Cause::NoWebhook));
    cluster
        .configurations
        .push(configuration(MUTATING, yaml(&PODS_ONLY.replace("CREATE", "DELETE"))));
    assert_eq!(cause(&cluster), Some(Cause::Rules { kinds: vec!["a Pod".into()] }));
    cluster.configurations.push(configuration(MUTATING, yaml(PODS_ONLY)));
    assert_eq!(cause(&cluster), None);
    let cluster = cluster.excluding("mutation-webhook", "['*']");
    assert_eq!(cause(&cluster), Some(Cause::Config { namespaces: vec!["*".into()] }));
}

#[test]
fn a_partial_exemption_is_named_once_and_only_where_it_matters() {
    let selector = format!(
        "namespaceSelector: {{matchExpressions: [{{key: {NAME_LABEL}, operator: NotIn, values: [own]}}, {{key: skip, operator: DoesNotExist}}]}}"
    );
    let mut cluster = Cluster::with_webhook(&selector).excluding("webhook", "[kube-*, spared]");
    cluster.namespaces = ["{name: kube-system}", "{name: shop}", "{name: lab, labels: {skip: a}}"]
        .map(|metadata| yaml(&format!("metadata: {metadata}")))
        .into();
    let exempted = |criteria: &str| -> Vec<_> {
        let policy = constraint(yaml(criteria));
        let found = cluster.admission().exempted(&policy).into_iter();
        found.map(|each| format!("{} {:?}", each.namespace, each.by)).collect()
    };
    assert_eq!(
        exempted("excludedNamespaces: [spared]"),
        ["own Webhook", "kube-* Config", "lab Webhook"]
    );
    assert_eq!(exempted("namespaces: [shop, kube-dns]"), ["kube-dns Config"]);
    assert_eq!(exempted("kinds: [{apiGroups: [''], kinds: [Node]}]"), [""; 0]);
}

const KINDS: [(&str, &str); 5] = [
    ("v1", "Pod"),
    ("v1", "ConfigMap"),
    ("v1", "Node"),
    ("v1", "Namespace"),
    ("apps/v1", "Deployment"),
];
const GLOBS: [&str; 7] = ["a", "ab", "b", "a*", "*b", "*a*", "*"];
/// Each name that the globs tell apart.
const NAMES: [&str; 8] = ["a", "ab", "b", "ax", "xb", "xax", "axb", "x"];
const VALUES: [Option<&str>; 4] = [None, Some("x"), Some("y"), Some("z")];

fn some<T: Clone>(random: &mut Rng, all: &[T], least: usize) -> Vec<T> {
    (0..random.usize(least..=2)).map(|_| all[random.usize(..all.len())].clone()).collect()
}

fn selector(random: &mut Rng, key: &str, may_go_by_name: bool) -> Value {
    let mut all = vec![
        json!({"key": key, "operator": "Exists"}),
        json!({"key": key, "operator": "DoesNotExist"}),
    ];
    for operator in ["In", "NotIn"] {
        all.push(json!({"key": key, "operator": operator, "values": some(random, &["x", "y"], 1)}));
        let by_name = json!({"key": NAME_LABEL, "operator": operator, "values": some(random, &NAMES[..3], 1)});
        all.extend(may_go_by_name.then_some(by_name));
    }
    json!({"matchExpressions": Vec::from_iter(random.choice(all).filter(|_| random.bool()))})
}

fn random_webhook(random: &mut Rng) -> Value {
    let resources =
        ["*", "*/*", "pods", "pods/*", "configmaps", "nodes", "namespaces", "deployments"];
    let rules: Vec<_> = (0..random.usize(1..=3))
        .map(|_| {
            json!({
                "operations": some(random, &["*", "CREATE"], 1),
                "apiGroups": some(random, &["*", "", "apps"], 1),
                "resources": some(random, &resources, 1),
                "scope": random.choice(["*", "*", "Cluster", "Namespaced"]),
            })
        })
        .collect();
    let (namespaces, objects) = (selector(random, "team", true), selector(random, "app", false));
    configuration(
        VALIDATING,
        json!({"rules": rules, "namespaceSelector": namespaces, "objectSelector": objects}),
    )
}

fn random_constraint(random: &mut Rng) -> Value {
    let kinds: Vec<_> = some(random, &KINDS, 1).into_iter().map(|(_, kind)| kind).collect();
    constraint(json!({
        "kinds": [{"apiGroups": ["*"], "kinds": kinds}],
        "scope": random.choice(["*", "*", "cluster", "Cluster", "Namespaced"]),
        "namespaces": some(random, &GLOBS, 0),
        "excludedNamespaces": some(random, &GLOBS[..6], 0),
        "namespaceSelector": selector(random, "team", true),
        "labelSelector": selector(random, "app", false),
    }))
}

/// Every object that the generated inputs tell apart, with the labels of its namespace.
fn universe() -> Vec<(Value, Value)> {
    let mut all = Vec::new();
    for ((version, kind), name) in KINDS.into_iter().flat_map(|kind| NAMES.map(|name| (kind, name)))
    {
        for (team, app) in VALUES.into_iter().flat_map(|team| VALUES.map(|app| (team, app))) {
            let metadata = match kind {
                "Node" => json!({"labels": {"app": app}}),
                "Namespace" => {
                    json!({"name": name, "labels": {"app": app, "team": team, NAME_LABEL: name}})
                }
                _ => json!({"namespace": name, "labels": {"app": app}}),
            };
            all.push((
                json!({"apiVersion": version, "kind": kind, "metadata": metadata}),
                json!({"team": team}),
            ));
        }
    }
    all
}

/// For each object, whether the constraint matches it, and whether it is sent and not excluded.
fn verdicts<'a, V: View<'a>>(
    universe: &[(Value, Value)],
    [policy, config, first, second]: [V; 4],
) -> Vec<(bool, bool)> {
    let webhooks = [first, second].into_iter().flat_map(Webhook::all_in).collect();
    let exemptions =
        Exemptions { config: Some(Exclusions::of(config)), webhooks, ..Exemptions::default() };
    let criteria = Criteria::of(policy);
    let verdicts = universe.iter().map(|(object, labels)| {
        let subject = Subject(object);
        let home = match subject.namespace() {
            "" => Home::Cluster,
            name => Home::named(name, Some(labels)),
        };
        (
            criteria.matches(subject, home, Source::Original).unwrap(),
            exemptions.is_reviewed(subject, home),
        )
    });
    verdicts.collect()
}

#[test]
fn a_policy_is_unreached_just_when_no_object_gets_to_it_from_files_or_from_json() {
    let (mut random, universe, mut alarms) = (Rng::with_seed(18), universe(), 0);
    for _ in 0..300 {
        let policy = random_constraint(&mut random);
        let excluded = json!(some(&mut random, &GLOBS, 0)).to_string();
        let configurations = vec![random_webhook(&mut random), random_webhook(&mut random)];
        let cluster = Cluster { configurations, ..Cluster::default() }
            .excluding(random.choice(["*", "webhook", "sync"]).unwrap(), &excluded);
        let (config, hooks) = (cluster.config.as_ref().unwrap(), &cluster.configurations);
        let inputs = [&policy, config, &hooks[0], &hooks[1]];
        let found = verdicts(&universe, inputs);
        let files = inputs.map(|input| Tree::of_json(input).ok().unwrap());
        assert_eq!(
            found,
            verdicts(&universe, files.each_ref().map(|tree| tree.document(0).root()))
        );

        let is_matched = found.iter().any(|(matches, _)| *matches);
        let is_unreached = is_matched && !found.contains(&(true, true));
        let said = cluster.admission().unreached(&policy);
        assert_eq!(said.is_some(), is_unreached, "{said:?} for {}", json!(inputs));
        alarms += usize::from(is_unreached);
    }
    assert!((50..250).contains(&alarms), "{alarms}");
}

#[test]
fn a_webhook_takes_all_of_another_only_if_no_request_is_lost() {
    let mut random = Rng::with_seed(18);
    let known =
        KINDS.map(|(version, kind)| *known_resource(Gvk::new(version, kind).group_kind()).unwrap());
    let mut covered = 0;
    for _ in 0..2000 {
        let both = [random_webhook(&mut random), random_webhook(&mut random)];
        let [old, new] = both.each_ref().map(|each| Webhook::all_in(each).next().unwrap());
        assert!(old.takes_all_of(&old));
        for request in
            known.map(Request::for_resource).into_iter().filter(|_| new.takes_all_of(&old))
        {
            for (operation, subresource) in [("CREATE", ""), ("DELETE", ""), ("CREATE", "status")] {
                let request = Request {
                    operation: Some(operation),
                    subresource: Some(subresource),
                    ..request
                };
                assert!(
                    new.takes(request) || !old.takes(request),
                    "{request:?} in {}",
                    json!(both)
                );
                covered += 1;
            }
        }
    }
    assert!(covered > 1000, "{covered}");
}
