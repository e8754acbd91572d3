//! Whether Gatekeeper's mutating webhook answers: a dry run comes back as the mutators say.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::claim::Answer;
use crate::cluster::{Cause, Session, Transient};
use crate::engine::judge::{PolicySet, Venue};
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::{Criteria, Exemptions};
use crate::krm::Object;
use crate::live::LiveId;
use crate::yaml::Tree;

const MOST_TRIES: usize = 3;

/// The least that the API server takes of the kinds that mutators are written for.
fn samples(namespace: &str) -> [Value; 5] {
    let (name, labels) = ("gatefold-probe", json!({"app": "gatefold-probe"}));
    let pod = json!({"containers": [{"name": "probe", "image": "probe:1"}]});
    let object = |version: &str, kind: &str, spec: Value| json!({"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    [
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}}),
        object("v1", "Pod", pod.clone()),
        object(
            "apps/v1",
            "Deployment",
            json!({"selector": {"matchLabels": labels}, "template": template}),
        ),
        object("v1", "Service", json!({"ports": [{"port": 80}]})),
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
    ]
}

/// `exemptions` are those of the mutating webhook.
pub async fn ask(
    session: &Session<'_>,
    mutators: &[&Value],
    exemptions: &Exemptions<'_>,
    patience: Duration,
) -> Answer {
    let trees: Vec<_> = mutators.iter().filter_map(|it| Tree::of_json(it).ok()).collect();
    let objects: Vec<_> =
        trees.iter().map(|tree| Object::detached(tree.document(0).root())).collect();
    let mut policies =
        PolicySet::new(&objects.iter().collect::<Vec<_>>(), Venue::Cluster, Engine::Cel);
    policies.exemptions = exemptions.clone();
    let is_mutated = |object: &Value| policies.would_mutate(object);
    let named = mutators.iter().flat_map(|it| Criteria::of(*it).namespaces);
    let namespaces = named.filter(|name| !name.contains('*')).chain(["default"]);
    let mut tries = namespaces.flat_map(samples).filter(is_mutated).take(MOST_TRIES);
    let mut answer =
        Answer::Unknown("gatefold knows no object that the mutators would change".to_owned());
    let until = Instant::now() + patience.min(session.time_left());
    let mut sample = tries.next();
    while let Some(object) = &sample {
        let id = LiveId::of(object);
        answer = match session.probe(object).await {
            Ok(stored) if !is_mutated(&stored) => return Answer::Given,
            Ok(_) => Answer::Missing(format!("a dry run of {id} came back unchanged")),
            Err(error) if error.cause == Cause::Transient(Transient::WebhookDown) => {
                Answer::Missing(error.message)
            }
            Err(_) => {
                Answer::Unknown(format!("the cluster does not take a dry run of {id} from you"))
            }
        };
        match answer {
            Answer::Missing(_) if Instant::now() >= until => break,
            Answer::Missing(_) => sleep(Duration::from_millis(500)).await,
            _ => sample = tries.next(),
        }
    }
    answer
}
