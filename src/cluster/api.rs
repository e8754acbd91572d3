//! What a deploy needs from the outside. Each call is one attempt: [`Session`](super::Session) retries.

use std::io;
use std::time::SystemTime;

use async_trait::async_trait;
use futures::stream::LocalBoxStream;
use serde_json::Value;

use super::ApiError;

#[async_trait(?Send)]
pub trait Api {
    /// Where an object goes that names no namespace.
    fn default_namespace(&self) -> &str;

    /// The time to compare the cluster's timestamps with.
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    async fn endpoints(&self, api_version: &str) -> Result<Vec<Endpoint>, ApiError>;

    /// The apiVersions of a named group, the preferred one first.
    async fn versions(&self, group: &str) -> Result<Vec<String>, ApiError>;

    async fn call(
        &self,
        endpoint: &Endpoint,
        namespace: Option<&str>,
        name: &str,
        request: Request<'_>,
    ) -> Result<Answer, ApiError>;

    /// `from` is the `next` of the page before.
    async fn list(
        &self,
        endpoint: &Endpoint,
        selection: Selection<'_>,
        from: Option<&str>,
    ) -> Result<Page, ApiError>;

    /// What happens after a list at `version`, for a few seconds.
    async fn watch(
        &self,
        endpoint: &Endpoint,
        selection: Selection<'_>,
        version: &str,
    ) -> Result<LocalBoxStream<'static, Watched>, ApiError>;

    async fn may(&self, right: &Permission) -> Result<bool, ApiError>;

    async fn served(&self) -> Result<Served, ApiError>;

    /// Runs a tool against the same cluster. Dropping the future ends it.
    async fn run(
        &self,
        tool: Tool,
        arguments: &[String],
        input: &str,
        on_line: &dyn for<'l> Fn(&'l str),
    ) -> io::Result<ToolExit>;
}

/// Where a kind is served.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub is_namespaced: bool,
    pub is_listed: bool,
    /// Whether its objects are created and can be listed, as a review or a metric cannot.
    pub is_stored: bool,
    pub subresources: Vec<String>,
}

/// Every write is validated strictly, so that no field is dropped unseen.
#[derive(Clone, Copy)]
pub enum Request<'r> {
    Get,
    Apply {
        object: &'r Value,
        manager: &'static str,
        force: bool,
        is_dry_run: bool,
    },
    Merge {
        patch: &'r Value,
        manager: &'static str,
    },
    Replace {
        object: &'r Value,
        manager: &'static str,
    },
    /// With a `uid`, it deletes no namesake that has taken the object's place.
    Delete {
        uid: Option<&'r str>,
    },
}

pub struct Answer {
    pub object: Value,
    /// Such as the message of a constraint that only warns.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Selection<'s> {
    /// `None` for all of them.
    pub namespace: Option<&'s str>,
    pub labels: Option<&'s str>,
}

pub struct Page {
    pub items: Vec<Value>,
    pub version: String,
    pub next: Option<String>,
    /// How many objects the later pages hold, if the server says.
    pub remaining: usize,
}

pub enum Watched {
    Changed(Value),
    Deleted(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Get,
    List,
    Create,
    Patch,
    Update,
    Delete,
    #[strum(to_string = "*")]
    Any,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    pub group: String,
    pub resource: String,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub verb: Verb,
}

pub struct Served {
    pub kube_version: String,
    pub api_versions: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tool {
    Kpt,
    Helm,
}

pub struct ToolExit {
    pub is_success: bool,
    pub stderr: String,
}
