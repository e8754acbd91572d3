//! The HTTP request for each call of the API server.

use http::{Method, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{ApiError, Cause, Endpoint, Permission, Request, Selection};

const PAGE_SIZE: &str = "500";
const WATCH_SECONDS: &str = "6";
const JSON: &str = "application/json";

pub type Built = Result<http::Request<Vec<u8>>, ApiError>;

/// Those with no value are left out.
type Query<'q> = [(&'q str, Option<&'q str>)];

pub fn get(path: &str) -> Built {
    build(Method::GET, path, &[], None)
}

pub fn version(api_version: &str) -> Built {
    get(&version_path(api_version))
}

pub fn group(name: &str) -> Built {
    get(&format!("/apis/{}", segment(name)))
}

pub fn object(
    endpoint: &Endpoint,
    namespace: Option<&str>,
    name: &str,
    request: Request<'_>,
) -> Built {
    if ["", ".", ".."].contains(&name) || name.contains(['/', '%']) {
        let rule = "a name may not be empty, `.` or `..`, nor hold `/` or `%`";
        return Err(ApiError::new(Cause::Invalid, rule.to_owned()));
    }
    let path = format!("{}/{}", list_path(endpoint, namespace), segment(name));
    let write = |method, manager, options: &Query<'_>, body| {
        let strictly = [("fieldManager", Some(manager)), ("fieldValidation", Some("Strict"))];
        build(method, &path, &[options, &strictly].concat(), Some(body))
    };
    match request {
        Request::Get => get(&path),
        Request::Apply { object, manager, force, is_dry_run } => {
            let options =
                [("dryRun", is_dry_run.then_some("All")), ("force", force.then_some("true"))];
            write(Method::PATCH, manager, &options, ("application/apply-patch+yaml", object))
        }
        Request::Merge { patch, manager } => {
            write(Method::PATCH, manager, &[], ("application/merge-patch+json", patch))
        }
        Request::Replace { object, manager } => write(Method::PUT, manager, &[], (JSON, object)),
        Request::Delete { uid } => {
            let mut options = json!({"propagationPolicy": "Background"});
            if let Some(uid) = uid {
                options["preconditions"] = json!({"uid": uid});
            }
            build(Method::DELETE, &path, &[], Some((JSON, &options)))
        }
    }
}

pub fn page(endpoint: &Endpoint, selection: Selection<'_>, from: Option<&str>) -> Built {
    let query =
        [("labelSelector", selection.labels), ("limit", Some(PAGE_SIZE)), ("continue", from)];
    build(Method::GET, &list_path(endpoint, selection.namespace), &query, None)
}

pub fn watch(endpoint: &Endpoint, selection: Selection<'_>, version: &str) -> Built {
    let query = [
        ("watch", Some("true")),
        ("timeoutSeconds", Some(WATCH_SECONDS)),
        ("labelSelector", selection.labels),
        ("resourceVersion", Some(version)),
    ];
    build(Method::GET, &list_path(endpoint, selection.namespace), &query, None)
}

pub fn review(right: &Permission) -> Built {
    let Permission { group, resource, namespace, name, verb } = right;
    let attributes = json!({"group": group, "resource": resource, "namespace": namespace, "name": name, "verb": verb.to_string()});
    let review = json!({"spec": {"resourceAttributes": attributes}});
    let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
    build(Method::POST, path, &[], Some((JSON, &review)))
}

/// A body comes with its media type.
fn build(method: Method, path: &str, query: &Query<'_>, body: Option<(&str, &Value)>) -> Built {
    let pairs = query.iter().filter_map(|&(key, value)| Some((key, value?)));
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    let target = if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") };
    let request = http::Request::builder().method(method).uri(target).header(header::ACCEPT, JSON);
    let request = match body {
        Some((kind, body)) => {
            request.header(header::CONTENT_TYPE, kind).body(body.to_string().into())
        }
        None => request.body(Vec::new()),
    };
    request.map_err(|error| ApiError::new(Cause::Invalid, error.to_string()))
}

/// Text from a manifest stays one part of a path.
fn segment(text: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b':').remove(b'_');
    let is_dots = text.bytes().all(|byte| byte == b'.');
    utf8_percent_encode(text, if is_dots { NON_ALPHANUMERIC } else { ESCAPED }).to_string()
}

fn version_path(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", segment(group), segment(version)),
        None => format!("/api/{}", segment(api_version)),
    }
}

fn list_path(endpoint: &Endpoint, namespace: Option<&str>) -> String {
    let namespace =
        namespace.map(|name| format!("/namespaces/{}", segment(name))).unwrap_or_default();
    format!("{}{namespace}/{}", version_path(&endpoint.api_version), endpoint.plural)
}
