//! The API server, over HTTP.

use std::io;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use futures::stream::LocalBoxStream;
use futures::{AsyncBufReadExt, StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use serde_json::Value;

use super::connect::Client;
use super::requests::{self, Built};
use super::withholding::Withholding;
use super::{
    Answer, Api, ApiError, Cause, Endpoint, Page, Permission, Request, Selection, Served, Tool,
    ToolExit, Transient, Watched,
};
use super::{Destination, classify, tool};

pub struct Cluster {
    client: Client,
    namespace: String,
    destination: Rc<Destination>,
    withholding: Withholding,
}

impl Cluster {
    /// Opens no connection yet, but gives an exec plugin up to `time` to answer.
    pub async fn new(destination: Rc<Destination>, time: Duration) -> Result<Self, ApiError> {
        let client = destination.client(time).await;
        let client =
            client.map_err(|error| ApiError::new(Cause::Unusable, format!("{error:#}")))?;
        let namespace = destination.namespace().unwrap_or_else(|| "default".to_owned());
        Ok(Self { client, namespace, destination, withholding: Withholding::default() })
    }

    async fn send(&self, request: Built) -> Result<Answer, ApiError> {
        self.withholding.exchange(request?, async |request| self.exchange(request).await).await
    }

    async fn exchange(&self, request: http::Request<Vec<u8>>) -> Result<Answer, ApiError> {
        let response = self.client.send(request).await.map_err(classify::of_transport)?;
        let (head, body) = response.into_parts();
        let body =
            body.collect().await.map_err(|error| classify::of_transport(error.into()))?.to_bytes();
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

    async fn object(&self, request: Built) -> Result<Value, ApiError> {
        Ok(self.send(request).await?.object)
    }
}

/// The API server gives it in seconds, and kubectl reads no other form.
fn retry_after(headers: &http::HeaderMap) -> Option<Duration> {
    let seconds = headers.get(http::header::RETRY_AFTER)?.to_str().ok()?;
    Some(Duration::from_secs(seconds.trim().parse().ok()?))
}

/// `None` for whatever else a line of a watch may hold, such as an error.
fn watched(line: &str) -> Option<Watched> {
    let mut event: Value = serde_json::from_str(line).ok()?;
    let object = event.get_mut("object")?.take();
    match event["type"].as_str()? {
        "ADDED" | "MODIFIED" => Some(Watched::Changed(object)),
        "DELETED" => Some(Watched::Deleted(object)),
        _ => None,
    }
}

fn list_of<'v>(object: &'v Value, key: &str) -> impl Iterator<Item = &'v Value> + use<'v> {
    object[key].as_array().into_iter().flatten()
}

#[async_trait(?Send)]
impl Api for Cluster {
    fn default_namespace(&self) -> &str {
        &self.namespace
    }

    async fn endpoints(&self, api_version: &str) -> Result<Vec<Endpoint>, ApiError> {
        let served = self.object(requests::version(api_version)).await?;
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
        let served = self.object(requests::group(group)).await?;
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
        self.send(requests::object(endpoint, namespace, name, request)).await
    }

    async fn list(
        &self,
        endpoint: &Endpoint,
        selection: Selection<'_>,
        from: Option<&str>,
    ) -> Result<Page, ApiError> {
        let mut list = self.object(requests::page(endpoint, selection, from)).await?;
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
        let response = self.client.send(requests::watch(endpoint, selection, version)?).await;
        let chunks = response.map_err(classify::of_transport)?.into_data_stream();
        let lines = chunks.map_err(io::Error::other).into_async_read().lines();
        // Whatever is no change ends the watch, and the caller lists again.
        let changes =
            lines.scan((), |(), line| std::future::ready(line.ok().and_then(|it| watched(&it))));
        Ok(changes.boxed_local())
    }

    async fn may(&self, right: &Permission) -> Result<bool, ApiError> {
        Ok(self.object(requests::review(right)).await?["status"]["allowed"] == true)
    }

    async fn served(&self) -> Result<Served, ApiError> {
        let version = self.object(requests::get("/version")).await?;
        let groups = self.object(requests::get("/apis")).await?;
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
