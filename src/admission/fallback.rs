//! What `apply` and `diff` send after a cluster has refused a rule as GKE Autopilot does.

use serde_json::Value;

use super::catalog::{Catalog, ServedResource};
use super::hook::{has_distinct_names, hooks_of};
use super::rewrite::{Rewrite, Rewrites, record_edit};
use super::rule::Rule;
use crate::config::marks;
use crate::finding::RuleId;
use crate::gatekeeper::webhook::ADMISSION_GROUP;
use crate::graph::Graph;
use crate::krm::{GroupKind, ObjectId};
use crate::yaml::{Patch, View};

pub struct Narrowed {
    pub object: Value,
    /// Names all that it no longer sees.
    pub warning: String,
}

/// Whether `object` has a rule that Autopilot forbids, and `message` is Autopilot's denial.
pub fn is_refused_by_autopilot(object: &Value, message: &str) -> bool {
    let of_webhooks = object.items_at(&["webhooks"]).flat_map(|hook| hook.items_at(&["rules"]));
    let of_policy = object.items_at(&["spec", "matchConstraints", "resourceRules"]);
    let mut rules = of_webhooks.chain(of_policy).map(|rule| Rule::from_json(rule.clone()));
    is_autopilots_denial(message) && rules.any(|rule| rule.is_refused())
}

/// The server gives only text. GKE has renamed its webhook before, so its own words count too.
fn is_autopilots_denial(message: &str) -> bool {
    let by_webhook = message.split_once(" denied the request: ");
    let Some((denier, reason)) = by_webhook.or_else(|| message.split_once(" denied request: "))
    else {
        return false;
    };
    denier.ends_with(".common-webhooks.networking.gke.io\"")
        || reason.contains("GKE Admission Webhook Controller")
        || reason.contains("GKE Warden")
        || (reason.contains("Autopilot") && reason.contains("rule"))
}

/// `object`, which is one of the graph's, with its refused rules replaced by rules for all that
/// is `served` or that the package brings. Deploying the package does not change the result.
///
/// `None` if it has no such rule, if the configuration or the object forbids the rewrite, or if a
/// policy would be left with no rule.
pub fn for_autopilot(
    object: &Value,
    served: &[ServedResource],
    graph: &Graph<'_>,
) -> Option<Narrowed> {
    let (kind, name) = (object.text_at(&["kind"])?, object.text_at(&["metadata", "name"])?);
    let ix = graph.find(ObjectId {
        group_kind: GroupKind::new(ADMISSION_GROUP, kind),
        namespace: None,
        name,
    })?;
    let is_loss_an_error = graph.config.fails_on_warning(RuleId::WebhookCoverage)
        && !graph.ignores(ix, RuleId::WebhookCoverage);
    if !graph.config.narrows_where_refused()
        || graph.ignores(ix, RuleId::Autopilot)
        || is_loss_an_error
        || !has_distinct_names(object)
    {
        return None;
    }
    let catalog = Catalog::new(graph).with_requests(graph).with_served(served);
    let annotation = object.text_at(&["metadata", "annotations", marks::ORIGINAL_RULES]);
    let record = annotation.and_then(Rewrites::read_record).unwrap_or_default();
    let mut rewrites: Vec<_> =
        hooks_of(ix, object).into_iter().map(|hook| Rewrite::new(hook, &record)).collect();
    rewrites.retain(Rewrite::has_refused_rule);
    for rewrite in &mut rewrites {
        rewrite.narrow(&catalog, &graph.config.exempt_namespaces());
    }
    if rewrites.is_empty() || rewrites.iter().any(Rewrite::empties_a_policy) {
        return None;
    }
    let unnamed = "any resource that the cluster comes to serve, until the next apply";
    let losses: Vec<_> = rewrites.iter().map(|rewrite| rewrite.loss(unnamed)).collect();
    let edits = rewrites.iter().flat_map(|rewrite| rewrite.edits.iter().cloned());
    let patch: Patch = edits.chain([record_edit(record, &rewrites)]).collect();
    Some(Narrowed {
        object: patch.applied_to_json(object.clone())?,
        warning: format!(
            "GKE Autopilot refuses its rules as written, so they are sent narrowed: {}",
            losses.join("; and ")
        ),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::{Config, Key};
    use crate::krm::{Form, Input, Package, Source};

    const GKE: &str = "admission webhook \"admissionwebhookcontroller.common-webhooks.networking.gke.io\" \
        denied the request: GKE Admission Webhook Controller: the following (group,resource) pairs \
        are not allowed in webhook rules: ('*','*')";

    fn object(kind: &str, groups: &[&str], resources: &[&str]) -> Value {
        let rules =
            json!([{"apiGroups": groups, "operations": ["CREATE"], "resources": resources}]);
        let mut object = json!({"apiVersion": format!("{ADMISSION_GROUP}/v1"), "kind": kind, "metadata": {"name": "a"}});
        match kind.ends_with("Policy") {
            true => object["spec"] = json!({"matchConstraints": {"resourceRules": rules}}),
            false => object["webhooks"] = json!([{"name": "a.example.com", "rules": rules}]),
        }
        object
    }

    fn wildcard() -> Value {
        object("MutatingWebhookConfiguration", &["*"], &["*"])
    }

    fn served(group: &str, plural: &str, subresources: &[&str]) -> ServedResource {
        let subresources = subresources.iter().map(|&name| name.to_owned()).collect();
        ServedResource { group: group.to_owned(), plural: plural.to_owned(), subresources }
    }

    /// Narrows the first object of a package.
    fn narrowed(
        objects: &[Value],
        served: &[ServedResource],
        keys: &[(Key, &str)],
    ) -> Option<Narrowed> {
        let text: String = objects.iter().map(|object| format!("---\n{object}\n")).collect();
        let source = Source::parse("test".into(), None, text.into_bytes()).unwrap();
        let (input, mut config) = (Input::new(Form::Stream, vec![source]), Config::default());
        keys.iter().for_each(|(key, text)| config.set(*key, text).unwrap());
        for_autopilot(&objects[0], served, &Graph::new(&Package::read(&input).unwrap(), &config))
    }

    fn names(narrowed: &Narrowed, group: &str, resource: &str) -> bool {
        let hook = &narrowed.object["webhooks"][0];
        hook.items_at(&["rules"]).any(|rule| {
            rule.texts_at(&["apiGroups"]) == [group]
                && rule.texts_at(&["resources"]).contains(&resource)
        })
    }

    #[test]
    fn only_autopilots_denial_of_a_forbidden_rule_counts() {
        let warden = "admission webhook \"warden-validating.common-webhooks.networking.gke.io\" \
            denied the request: GKE Warden rejected the request because it violates one or more constraints.";
        let by_policy = |reason| {
            format!(
                "ValidatingAdmissionPolicy 'autopilot' with binding 'b' denied request: {reason}"
            )
        };
        let policy = object("ValidatingAdmissionPolicy", &[""], &["nodes/proxy"]);
        for denial in [GKE, warden, &by_policy(GKE.split_once("request: ").unwrap().1)] {
            assert!(is_refused_by_autopilot(&wildcard(), denial), "{denial}");
            assert!(is_refused_by_autopilot(&policy, denial), "{denial}");
        }
        let acceptable = object("MutatingWebhookConfiguration", &["*"], &["pods"]);
        assert!(!is_refused_by_autopilot(&acceptable, GKE));
        for other in [
            &by_policy("wildcard rules are not allowed"),
            "admission webhook \"validation.gatekeeper.sh\" denied the request: [autopilot-rules] no",
            "\"a\" is forbidden: User \"b\" cannot patch resource: GKE Warden authz [denied by x]",
            "failed calling webhook \"warden-validating.common-webhooks.networking.gke.io\": EOF",
        ] {
            assert!(!is_refused_by_autopilot(&wildcard(), other), "{other}");
        }
    }

    #[test]
    fn it_covers_all_that_is_served_but_the_restricted() {
        let cluster = [
            served("", "nodes", &["proxy"]),
            served("longhorn.io", "nodes", &[]),
            served("x.io", "mice", &["status"]),
        ];
        let found = narrowed(&[wildcard()], &cluster, &[(Key::WebhookResources, "cats.y.io")]);
        let found = found.unwrap();
        for (group, plural) in
            [("longhorn.io", "nodes"), ("x.io", "mice"), ("y.io", "cats"), ("apps", "deployments")]
        {
            assert!(names(&found, group, plural), "{plural}");
        }
        assert!(!is_refused_by_autopilot(&found.object, GKE));
        assert!(found.warning.contains("no longer sees nodes, persistentvolumes"));
        assert!(found.warning.ends_with("in the namespace kube-system"));
        let record = &found.object["metadata"]["annotations"][marks::ORIGINAL_RULES];
        assert_eq!(
            serde_json::from_str::<Value>(record.as_str().unwrap()).unwrap(),
            json!({"a.example.com": wildcard()["webhooks"][0]["rules"]})
        );
        let statuses = object("MutatingWebhookConfiguration", &["*"], &["*/status"]);
        let found = narrowed(&[statuses], &cluster, &[]).unwrap();
        assert!(names(&found, "x.io", "mice/status") && !names(&found, "x.io", "mice"));
        assert!(!names(&found, "longhorn.io", "nodes/status"));
    }

    #[test]
    fn neither_deploying_the_package_nor_the_order_of_discovery_changes_it() {
        let template = json!({"apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate",
            "metadata": {"name": "ban"}, "spec": {"crd": {"spec": {"names": {"kind": "Ban"}}}}});
        let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": "cats.y.io"},
            "spec": {"group": "y.io", "names": {"kind": "Cat", "plural": "cats"}}});
        let before = [served("", "pods", &["status"]), served("x.io", "mice", &["status"])];
        let mut after = Vec::from(before.clone());
        after.extend([
            served("y.io", "cats", &[]),
            served("constraints.gatekeeper.sh", "ban", &["status"]),
            served("mutations.gatekeeper.sh", "assign", &["status"]),
        ]);
        let mut random = fastrand::Rng::with_seed(1);
        for resources in [&["*"][..], &["*/*"], &["*", "*/status"], &["nodes", "cats", "ban"]] {
            let webhook = object("MutatingWebhookConfiguration", &["*"], resources);
            let package = [webhook, template.clone(), crd.clone()];
            random.shuffle(&mut after);
            let [first, second] =
                [&before[..], &after].map(|served| narrowed(&package, served, &[]).unwrap().object);
            assert_eq!(first, second, "{resources:?}");
        }
    }

    #[test]
    fn nothing_is_narrowed_against_the_users_word_or_down_to_nothing() {
        for key in
            [(Key::Webhooks, "off"), (Key::Ignore, "autopilot"), (Key::FailOn, "webhook-coverage")]
        {
            assert!(narrowed(&[wildcard()], &[], &[key]).is_none(), "{key:?}");
        }
        let mut waived = wildcard();
        waived["metadata"]["annotations"] = json!({marks::IGNORE: "autopilot"});
        let policy = |resources| object("ValidatingAdmissionPolicy", &[""], resources);
        for object in [waived, policy(&["nodes"]), policy(&["pods"])] {
            assert!(narrowed(&[object], &[], &[]).is_none());
        }
        let kept = narrowed(&[policy(&["nodes", "pods"])], &[], &[]).unwrap().object;
        assert_eq!(
            kept["spec"]["matchConstraints"]["resourceRules"][0]["resources"],
            json!(["pods"])
        );
    }
}
