//! A stand-in for an API server, in plain HTTP on loopback, for answers that a real one seldom gives.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

use super::Scratch;

#[derive(Clone)]
pub struct Request {
    /// Such as `GET /api/v1 HTTP/1.1`.
    pub line: String,
    pub headers: Vec<String>,
    pub body: String,
    pub time: Instant,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut pairs = self.headers.iter().filter_map(|line| line.split_once(": "));
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

/// The code, further header lines, and the body.
pub type Response = (u16, String, Value);

pub fn status(code: u16, message: &str) -> Response {
    (code, String::new(), json!({"kind": "Status", "code": code, "message": message}))
}

pub struct Mock {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    /// Where `answer` gives none, it is an empty cluster that takes any ConfigMap or Secret.
    pub fn start(mut answer: impl FnMut(&Request) -> Option<Response> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut reader = BufReader::new(&stream);
                let lines = reader.by_ref().lines().map_while(Result::ok);
                let mut lines = lines.take_while(|line| !line.is_empty());
                let Some(line) = lines.next() else { continue };
                let (headers, time) = (lines.collect(), Instant::now());
                let mut request = Request { line, headers, body: String::new(), time };
                let length = request.header("content-length").map_or(0, |n| n.parse().unwrap());
                reader.take(length).read_to_string(&mut request.body).unwrap();
                let (code, headers, body) = answer(&request).unwrap_or_else(|| usual(&request));
                requests.lock().unwrap().push(request);
                let text = format!("HTTP/1.1 {code} X\r\nConnection: close\r\n{headers}\r\n{body}");
                let _ = stream.write_all(text.as_bytes());
            }
        });
        mock
    }

    pub fn holding(objects: Vec<Value>, forbidden: &'static [&str]) -> Self {
        Self::start(holding(objects, forbidden))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// A scratch folder whose kubeconfig leads here.
    pub fn scratch(&self) -> Scratch {
        let scratch = Scratch::new();
        scratch.write(
            "../kubeconfig",
            kubeconfig(&format!("server: 'http://127.0.0.1:{}'", self.port), ""),
        );
        scratch
    }
}

/// With one context, whose cluster and user have these fields.
pub fn kubeconfig(cluster: &str, user: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Config\ncurrent-context: x
contexts:\n- {{name: x, context: {{cluster: c, user: u}}}}
clusters:\n- {{name: c, cluster: {{{cluster}}}}}
users:\n- {{name: u, user: {{{user}}}}}\n"
    )
}

fn usual(request: &Request) -> Response {
    let resource = |kind: &str| json!({"kind": kind, "name": kind.to_lowercase() + "s", "namespaced": kind != "Namespace", "verbs": ["create", "list"]});
    let body = match request.line.split([' ', '?']).collect::<Vec<_>>()[..] {
        ["GET", path, ..] if path.ends_with("/api/v1") => {
            json!({"resources": (["ConfigMap", "Secret", "Namespace"].map(resource))})
        }
        ["GET", path, ..] if path.ends_with("/namespaces/default") => {
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}})
        }
        ["POST", ..] => json!({"status": {"allowed": true}}),
        ["PATCH", ..] => serde_json::from_str(&request.body).unwrap(),
        _ => return status(404, "not found"),
    };
    (200, String::new(), body)
}

/// A cluster that holds `objects` and takes no write, with two objects on each page. It answers
/// for the lists in `forbidden` with 403, and lets the first version of every list expire.
pub fn holding(
    objects: Vec<Value>,
    forbidden: &'static [&str],
) -> impl Fn(&Request) -> Option<Response> + use<> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let plural = move |object: &Value| text(&object["kind"]).to_lowercase() + "s";
    let versions: BTreeSet<_> = objects.iter().map(|it| text(&it["apiVersion"])).collect();
    let group = move |name: &str| {
        let own = versions.iter().filter(|it| it.contains('/') && it.starts_with(name));
        json!({"versions": own.map(|it| json!({"groupVersion": it})).collect::<Value>()})
    };
    move |request| {
        let target = request.line.strip_prefix("GET /")?.split(' ').next()?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let parts: Vec<_> = path.split('/').collect();
        let (version, rest) = match parts[..] {
            ["version"] => return Some((200, String::new(), json!({}))),
            ["apis"] => return Some((200, String::new(), json!({"groups": [group("")]}))),
            ["apis", name] => return Some((200, String::new(), group(&format!("{name}/")))),
            ["api", version, ..] => (version.to_owned(), &parts[2..]),
            ["apis", name, version, ..] => (format!("{name}/{version}"), &parts[3..]),
            _ => return None,
        };
        let served = objects.iter().filter(|it| it["apiVersion"] == version);
        let body = match rest {
            [] => {
                let kinds: BTreeMap<_, _> = served.map(|it| (plural(it), it)).collect();
                let resources = kinds.iter().map(|(name, it)| {
                        json!({"name": name, "kind": it["kind"], "verbs": ["create", "list"], "namespaced": it["metadata"]["namespace"].is_string()})
                    });
                json!({"resources": resources.collect::<Value>()})
            }
            [list] if forbidden.contains(list) => return Some(status(403, "forbidden")),
            [list] if !query.contains("labelSelector") => {
                let all: Vec<_> = served.filter(|it| plural(it) == *list).collect();
                let token = query.split('&').find_map(|pair| pair.strip_prefix("continue="));
                if token == Some("expired") {
                    let expired =
                        json!({"kind": "Status", "code": 410, "metadata": {"continue": "2"}});
                    return Some((410, String::new(), expired));
                }
                let from = token.map_or(0, |token| token.parse().unwrap());
                let to = all.len().min(from + 2);
                let next = match (all.len() - to, from) {
                    (0, _) => String::new(),
                    (_, 0) if version == "v1" => "expired".to_owned(),
                    _ => to.to_string(),
                };
                json!({"items": all[from..to], "metadata": {"continue": next, "remainingItemCount": all.len() - to}})
            }
            ["namespaces", _, list, name] => served
                .into_iter()
                .find(|it| plural(it) == *list && it["metadata"]["name"] == *name)?
                .clone(),
            _ => json!({"items": []}),
        };
        Some((200, String::new(), body))
    }
}
