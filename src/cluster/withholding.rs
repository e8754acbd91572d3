//! Learns the Secrets that the cluster sends, and takes out of its words what may quote one.

use std::cell::Cell;

use serde_json::Value;

use super::{Answer, ApiError, Cause};
use crate::engine::judge::TemplateProgram;
use crate::gatekeeper::Gvk;
use crate::gatekeeper::code::Engine;
use crate::krm::{GroupKind, Object};
use crate::secrets;
use crate::yaml::Tree;

const SYNC_SETTINGS: [&str; 2] = [
    "/apis/config.gatekeeper.sh/v1alpha1/configs",
    "/apis/syncset.gatekeeper.sh/v1alpha1/syncsets",
];
const TEMPLATES: &str = "/apis/templates.gatekeeper.sh/v1/constrainttemplates";

type Exchange = Result<Answer, ApiError>;

#[derive(Default)]
pub struct Withholding {
    /// Whether a live template looks up synced Secrets. Asked only once a policy has spoken.
    do_policies_read_secrets: Cell<Option<bool>>,
}

impl Withholding {
    /// Sends `request`, and passes on an answer whose words are safe to print.
    pub async fn exchange(
        &self,
        request: http::Request<Vec<u8>>,
        send: impl AsyncFn(http::Request<Vec<u8>>) -> Exchange,
    ) -> Exchange {
        let path = request.uri().path();
        let is_of_secrets = matches!(
            path.split('/').collect::<Vec<_>>()[..],
            ["", "api", _, "secrets"] | ["", "api", _, "namespaces", _, "secrets", ..]
        );
        let sent = is_of_secrets.then(|| String::from_utf8_lossy(request.body()).into_owned());
        let sent = sent.and_then(|text| Tree::parse(text).ok());
        let changes_policy = request.method() != http::Method::GET
            && !request.uri().query().is_some_and(|query| query.contains("dryRun="))
            && SYNC_SETTINGS
                .iter()
                .chain([&TEMPLATES])
                .any(|list| list.split('/').nth(2) == path.split('/').nth(2));

        let mut result = send(request).await;
        if changes_policy {
            self.do_policies_read_secrets.set(None);
        }
        let policy_words: Vec<_> = match &mut result {
            Ok(Answer { object, warnings }) => {
                learn(object, is_of_secrets);
                // The API server's own warnings quote no value, and do not start so.
                let is_policys = |text: &str| text.starts_with('[') || is_of_secrets;
                warnings.iter_mut().filter(|text| is_policys(text)).collect()
            }
            Err(ApiError { cause: Cause::Denied, message, .. }) => vec![message],
            Err(ApiError { cause: Cause::Invalid | Cause::Mistyped, message, .. }) => {
                for secret in sent.iter().flat_map(Tree::documents) {
                    *message = secrets::without_values(message, secret.root());
                }
                let is_webhooks = message.contains("denied the request: ");
                (is_of_secrets && is_webhooks).then_some(message).into_iter().collect()
            }
            Err(_) => Vec::new(),
        };
        if !policy_words.is_empty() && (is_of_secrets || self.do_policies_read_secrets(send).await)
        {
            policy_words.into_iter().for_each(|text| *text = secrets::without_policy_words(text));
        }
        result
    }

    async fn do_policies_read_secrets(
        &self,
        send: impl AsyncFn(http::Request<Vec<u8>>) -> Exchange,
    ) -> bool {
        if let Some(answer) = self.do_policies_read_secrets.get() {
            return answer;
        }
        let any_in = async |path: &str, is_it: fn(&Object<'_>) -> bool| {
            let list = match send(http::Request::get(path).body(Vec::new()).ok()?).await {
                Ok(answer) => answer.object,
                Err(ApiError { cause: Cause::Transient(_), .. }) => return None,
                Err(_) => Value::Null,
            };
            let items = list["items"].as_array().into_iter().flatten();
            let mut trees = items.filter_map(|item| Tree::of_json(item).ok());
            Some(trees.any(|tree| is_it(&Object::detached(tree.document(0).root()))))
        };
        let answer = async {
            let [configs, sets] = SYNC_SETTINGS;
            let are_synced =
                any_in(configs, syncs_secrets).await? || any_in(sets, syncs_secrets).await?;
            Some(are_synced && any_in(TEMPLATES, looks_up_secrets).await?)
        };
        let answer = answer.await;
        self.do_policies_read_secrets.set(answer);
        answer.unwrap_or(true)
    }
}

fn syncs_secrets(setting: &Object<'_>) -> bool {
    Gvk::synced_by(setting.node).any(|gvk| gvk.group_kind() == GroupKind::SECRET)
}

/// By its Rego where that can be compiled here, and else by its words.
fn looks_up_secrets(template: &Object<'_>) -> bool {
    if !template.node.to_json()["spec"].to_string().contains("inventory") {
        return false;
    }
    let program = TemplateProgram::new(template, Engine::Rego);
    program.obstacle().is_some() || program.lookups().includes(GroupKind::SECRET.kind)
}

/// From one object, or a page of them.
fn learn(answer: &Value, is_of_secrets: bool) {
    let objects = answer["items"].as_array().map_or(std::slice::from_ref(answer), Vec::as_slice);
    let names = objects.iter().flat_map(|object| {
        ["name", "namespace"].map(|key| object["metadata"][key].as_str().unwrap_or_default())
    });
    secrets::learn_names(names);
    if is_of_secrets && answer["kind"] != "Status" {
        objects.iter().for_each(secrets::learn_object);
    }
}
