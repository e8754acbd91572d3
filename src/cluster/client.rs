//! The API server, through `kube`.

use std::io;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::LocalBoxStream;
use kube::Client;
use kube::api::{
    DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions, WatchEvent,
    WatchParams,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::withholding::Withholding;
use super::{
    Answer, Api, ApiError, Cause, Endpoint, Page, Permission, Request, Selection, Served, Tool,
    ToolExit, Transient, Watched,
};
use super::{Destination, classify, tool};

const PAGE_SIZE: u32 = 500;
const WATCH_SECONDS: u32 = 6;

pub struct Cluster {
    client: Client,
    destination: Rc<Destination>,
    withholding: Withholding,
}

type Built = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

impl Cluster {
    /// Opens no connection yet, but gives an exec plugin up to `time` to answer.
    pub async fn new(destination: Rc<Destination>, time: Duration) -> Result<Self, ApiError> {
        let client = destination.client(time).await;
        let client =
            client.map_err(|error| ApiError::new(Cause::Unusable, format!("{error:#}")))?;
        Ok(Self { client, destination, withholding: Withholding::default() })
    }

    async fn send(&self, request: Built) -> Result<Answer, ApiError> {
        let request = request.map_err(|error| ApiError::new(Cause::Invalid, error.to_string()))?;
        self.withholding.exchange(request, async |request| self.exchange(request).await).await
    }

    async fn exchange(&self, request: http::Request<Vec<u8>>) -> Result<Answer, ApiError> {
        let response =
            self.client.send(request.map(Into::into)).await.map_err(classify::of_transport)?;
        let (head, body) = response.into_parts();
        let body = body.collect_bytes().await.map_err(classify::of_transport)?;
        if !head.status.is_success() {
            let retry_after = retry_after(&head.headers);
            return Err(ApiError { retry_after, ..classify::of_response(head.status, &body) });
        }
        let cut_short = |error| {
            ApiError::new(
                Cause::Transient(Transient::Unreachable),
                format!("its answer is no JSON: {error}"),
            )
        };
        let warnings = head.headers.get_all(http::header::WARNING).iter().filter_map(|header| {
            serde_json::from_str(String::from_utf8_lossy(header.as_bytes()).splitn(3, ' ').nth(2)?)
                .ok()
        });
        Ok(Answer {
            object: serde_json::from_slice(&body).map_err(cut_short)?,
            warnings: warnings.collect(),
        })
    }

    async fn get(&self, path: &str) -> Result<Value, ApiError> {
        let request = http::Request::get(path).body(Vec::new());
        Ok(self.send(request.map_err(kube::core::request::Error::BuildRequest)).await?.object)
    }
}

/// The API server gives it in seconds, and kubectl reads no other form.
fn retry_after(headers: &http::HeaderMap) -> Option<Duration> {
    let seconds = headers.get(http::header::RETRY_AFTER)?.to_str().ok()?;
    Some(Duration::from_secs(seconds.trim().parse().ok()?))
}

/// Text from a manifest stays one part of a path.
fn segment(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    let is_dots = text.bytes().all(|byte| byte == b'.');
    utf8_percent_encode(text, if is_dots { NON_ALPHANUMERIC } else { ESCAPED }).to_string()
}

fn version_path(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", segment(group), segment(version)),
        None => format!("/api/{}", segment(api_version)),
    }
}

fn requests(endpoint: &Endpoint, namespace: Option<&str>) -> kube::core::Request {
    let namespace: String =
        namespace.iter().map(|name| format!("/namespaces/{}", segment(name))).collect();
    kube::core::Request::new(format!(
        "{}{namespace}/{}",
        version_path(&endpoint.api_version),
        endpoint.plural
    ))
}

fn strictly(manager: &str) -> PatchParams {
    PatchParams::apply(manager).validation_strict()
}

fn list_of<'v>(object: &'v Value, key: &str) -> impl Iterator<Item = &'v Value> + use<'v> {
    object[key].as_array().into_iter().flatten()
}

#[async_trait(?Send)]
impl Api for Cluster {
    fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    async fn endpoints(&self, api_version: &str) -> Result<Vec<Endpoint>, ApiError> {
        let served = self.get(&version_path(api_version)).await?;
        let endpoints = list_of(&served, "resources").filter_map(|resource| {
            let plural = resource["name"].as_str().filter(|name| !name.contains('/'))?;
            let names = list_of(&served, "resources").filter_map(|each| each["name"].as_str());
            let below = names.filter_map(|name| name.strip_prefix(plural)?.strip_prefix('/'));
            let has_verb = |verb| list_of(resource, "verbs").any(|served| served == verb);
            Some(Endpoint {
                subresources: below.map(str::to_owned).collect(),
                api_version: api_version.to_owned(),
                kind: resource["kind"].as_str()?.to_owned(),
                plural: plural.to_owned(),
                is_namespaced: resource["namespaced"] == true,
                is_listed: has_verb("list"),
                is_stored: has_verb("create") && has_verb("list"),
            })
        });
        Ok(endpoints.collect())
    }

    async fn versions(&self, group: &str) -> Result<Vec<String>, ApiError> {
        if group.is_empty() {
            return Ok(vec!["v1".to_owned()]);
        }
        let served = self.get(&format!("/apis/{}", segment(group))).await?;
        let versions =
            list_of(&served, "versions").filter_map(|version| version["groupVersion"].as_str());
        Ok(versions.map(str::to_owned).collect())
    }

    async fn call(
        &self,
        endpoint: &Endpoint,
        namespace: Option<&str>,
        name: &str,
        request: Request<'_>,
    ) -> Result<Answer, ApiError> {
        // `kube` checks and escapes the name.
        let requests = requests(endpoint, namespace);
        self.send(match request {
            Request::Get => requests.get(name, &GetParams::default()),
            Request::Apply { object, manager, force, is_dry_run } => {
                let options = PatchParams { force, dry_run: is_dry_run, ..strictly(manager) };
                requests.patch(name, &options, &Patch::Apply(object))
            }
            Request::Merge { patch, manager } => {
                requests.patch(name, &strictly(manager), &Patch::Merge(patch))
            }
            // `kube` offers no field validation for a replacement, so it is built as a patch is.
            Request::Replace { object, manager } => requests
                .patch(name, &strictly(manager), &Patch::Merge(object))
                .map(|mut request| {
                    *request.method_mut() = http::Method::PUT;
                    let json = http::HeaderValue::from_static("application/json");
                    request.headers_mut().insert(http::header::CONTENT_TYPE, json);
                    request
                }),
            Request::Delete { uid } => {
                let preconditions =
                    Preconditions { uid: uid.map(str::to_owned), resource_version: None };
                requests.delete(name, &DeleteParams::background().preconditions(preconditions))
            }
        })
        .await
    }

    async fn list(
        &self,
        endpoint: &Endpoint,
        selection: Selection<'_>,
        from: Option<&str>,
    ) -> Result<Page, ApiError> {
        let options = ListParams {
            label_selector: selection.labels.map(str::to_owned),
            limit: Some(PAGE_SIZE),
            continue_token: from.map(str::to_owned),
            ..ListParams::default()
        };
        let mut list =
            self.send(requests(endpoint, selection.namespace).list(&options)).await?.object;
        let metadata =
            |key| list["metadata"][key].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let (version, next) =
            (metadata("resourceVersion").unwrap_or_default(), metadata("continue"));
        let remaining = list["metadata"]["remainingItemCount"].as_u64().unwrap_or(0) as usize;
        let items = list.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take);
        Ok(Page { items: items.unwrap_or_default(), version, next, remaining })
    }

    async fn watch(
        &self,
        endpoint: &Endpoint,
        selection: Selection<'_>,
        version: &str,
    ) -> Result<LocalBoxStream<'static, Watched>, ApiError> {
        let mut options = WatchParams::default().timeout(WATCH_SECONDS).disable_bookmarks();
        options.label_selector = selection.labels.map(str::to_owned);
        let request = requests(endpoint, selection.namespace).watch(&options, version);
        let request = request.map_err(|error| ApiError::new(Cause::Invalid, error.to_string()))?;
        let events =
            self.client.request_events::<Value>(request).await.map_err(classify::of_transport)?;
        // Whatever else comes ends the watch, and the caller lists again.
        let changes = events.scan((), |(), event| {
            std::future::ready(match event {
                Ok(WatchEvent::Added(object) | WatchEvent::Modified(object)) => {
                    Some(Watched::Changed(object))
                }
                Ok(WatchEvent::Deleted(object)) => Some(Watched::Deleted(object)),
                _ => None,
            })
        });
        Ok(changes.boxed_local())
    }

    async fn may(&self, right: &Permission) -> Result<bool, ApiError> {
        let Permission { group, resource, namespace, name, verb } = right;
        let attributes = json!({"group": group, "resource": resource, "namespace": namespace, "name": name, "verb": verb.to_string()});
        let review = json!({"spec": {"resourceAttributes": attributes}}).to_string();
        let reviews =
            kube::core::Request::new("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews");
        let answer = self.send(reviews.create(&PostParams::default(), review.into_bytes())).await?;
        Ok(answer.object["status"]["allowed"] == true)
    }

    async fn served(&self) -> Result<Served, ApiError> {
        let (version, groups) = (self.get("/version").await?, self.get("/apis").await?);
        let versions = list_of(&groups, "groups").flat_map(|group| list_of(group, "versions"));
        let names = versions.filter_map(|version| version["groupVersion"].as_str()).chain(["v1"]);
        Ok(Served {
            kube_version: version["gitVersion"].as_str().unwrap_or_default().to_owned(),
            api_versions: names.map(str::to_owned).collect(),
        })
    }

    async fn run(
        &self,
        tool: Tool,
        arguments: &[String],
        input: &str,
        on_line: &dyn for<'l> Fn(&'l str),
    ) -> io::Result<ToolExit> {
        tool::run(tool, &self.destination, arguments, input, on_line).await
    }
}
