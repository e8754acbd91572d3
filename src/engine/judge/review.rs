//! An admission request, and the object in it.

use std::cell::OnceCell;

use serde_json::{Value, json};

use crate::engine::cel::evaluate::{Activation, Datum};
use crate::engine::obstacle::Obstacle;
use crate::engine::rego::evaluate::Data;
use crate::gatekeeper::{Gvk, Source, Subject, Unknown, known_resource};
use crate::krm::{GroupKind, Object};
use crate::schema::stored;
use crate::yaml::Node;

/// Why a `match` can say nothing of an object.
pub fn unmatchable(unknown: Unknown, subject: Subject<'_>) -> Obstacle {
    Obstacle::Unsupported(match unknown {
        Unknown::Name => "it goes by namespace, and the object names none".to_owned(),
        Unknown::Labels => format!(
            "it goes by the labels of the Namespace {}, which is not at hand",
            subject.namespace()
        ),
    })
}

/// The object as it is sent to `namespace`, which is empty for none.
pub fn placed(object: &Object<'_>, namespace: &str) -> Value {
    let mut json = stored(object.node, None);
    set_metadata(&mut json, "namespace", namespace);
    json
}

/// An empty value removes the field.
pub fn set_metadata(object: &mut Value, key: &str, value: &str) {
    let Value::Object(fields) = object else { return };
    match fields.entry("metadata").or_insert(Value::Null) {
        Value::Object(metadata) if value.is_empty() => drop(metadata.shift_remove(key)),
        Value::Object(metadata) => drop(metadata.insert(key.to_owned(), value.into())),
        _ if value.is_empty() => {}
        metadata => *metadata = json!({key: value}),
    }
}

pub struct Review {
    /// An AdmissionRequest.
    request: Value,
    pub source: Source,
    for_rego: OnceCell<Data>,
    for_cel: OnceCell<Activation>,
}

impl Review {
    /// The request that audit and gator make up for an object. It has no operation and no user.
    pub fn of_object(object: Value, source: Source) -> Self {
        let subject = Subject(&object);
        let Gvk { group, version, kind } = subject.gvk();
        let mut request = json!({"kind": {"group": group, "version": version, "kind": kind}});
        for key in ["name", "namespace"].into_iter().filter(|key| !subject.metadata(key).is_empty())
        {
            request[key] = subject.metadata(key).into();
        }
        request["object"] = object;
        Self { source, ..Self::of_request(request) }
    }

    /// The request to create an object, from a user who is not known.
    pub fn of_creation(object: Value) -> Self {
        let Gvk { group, version, kind } = Subject(&object).gvk();
        let plural = known_resource(GroupKind::new(group, kind)).map_or("", |known| known.plural);
        let resource = json!({"group": group, "version": version, "resource": plural});
        let mut review = Self::of_object(object, Source::Original);
        let request = &mut review.request;
        request["operation"] = "CREATE".into();
        request["requestKind"] = request["kind"].clone();
        request["requestResource"] = resource.clone();
        request["resource"] = resource;
        request["dryRun"] = false.into();
        request["options"] = json!({"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"});
        review
    }

    /// The same request without the values of its Secret. `None` if it is about none.
    pub fn without_secret_values(&self) -> Option<Self> {
        self.subjects().find(|subject| subject.gvk().group_kind() == GroupKind::SECRET)?;
        let mut request = self.request.clone();
        for side in ["object", "oldObject"] {
            // Tools keep copies of the values in annotations.
            for field in ["data", "stringData", "metadata/annotations"] {
                if let Some(values) = request.pointer_mut(&format!("/{side}/{field}")) {
                    *values = json!({});
                }
            }
        }
        Some(Self { source: self.source, ..Self::of_request(request) })
    }

    pub fn of_admission_review(review: Node<'_>) -> Result<Self, String> {
        const FIELDS: &str = "dryRun kind name namespace object oldObject operation options \
            requestKind requestResource requestSubResource resource subResource uid userInfo";
        let request =
            review.get("request").map(|request| stored(request, None)).unwrap_or_default();
        let mut fields = request.as_object().ok_or("the AdmissionReview has no request")?.keys();
        if let Some(unknown) =
            fields.find(|key| !FIELDS.split_whitespace().any(|known| known == *key))
        {
            return Err(format!("an admission request has no field {unknown:?}"));
        }
        if request["operation"] == "DELETE" && !request["oldObject"].is_object() {
            return Err("a request to DELETE needs an oldObject".into());
        }
        let review = Self::of_request(request);
        let kinds: Vec<_> =
            review.subjects().map(|subject| subject.gvk().kind.is_empty()).collect();
        match kinds.is_empty() || kinds.contains(&true) {
            true => Err("the request needs an object or an oldObject, each with a kind".into()),
            false => Ok(review),
        }
    }

    /// What the request leaves out is filled in as Go writes it.
    fn of_request(given: Value) -> Self {
        let mut request = json!({
            "uid": "", "operation": "", "userInfo": {},
            "kind": {"group": "", "version": "", "kind": ""},
            "resource": {"group": "", "version": "", "resource": ""},
            "object": null, "oldObject": null, "options": null,
        });
        let Value::Object(fields) = given else { return Self::of_request(request) };
        for (key, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
            match (&mut request[&key], value) {
                (Value::Object(blank), Value::Object(filled)) => blank.extend(filled),
                (place, value) => *place = value,
            }
        }
        if request["operation"] == "DELETE" {
            request["object"] = request["oldObject"].clone();
        }
        Self {
            request,
            source: Source::Original,
            for_rego: OnceCell::new(),
            for_cel: OnceCell::new(),
        }
    }

    pub fn operation(&self) -> &str {
        self.request["operation"].as_str().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.request["namespace"].as_str().unwrap_or_default()
    }

    /// The object and the old object, as far as it has them. A match of either counts.
    pub fn subjects(&self) -> impl Iterator<Item = Subject<'_>> {
        let both = ["object", "oldObject"].map(|key| &self.request[key]);
        both.into_iter().filter(|object| object.is_object()).map(Subject)
    }

    pub fn for_rego(&self) -> Data {
        self.for_rego.get_or_init(|| Data::new(&self.request)).clone()
    }

    pub fn for_cel(&self, is_namespace_null: bool) -> &Activation {
        self.for_cel.get_or_init(|| {
            let fields = self.request.as_object().into_iter().flatten();
            let rest = fields.filter(|(key, _)| !matches!(key.as_str(), "object" | "oldObject"));
            let mut request: Value =
                rest.map(|(key, value)| (key.clone(), value.clone())).collect();
            request["requestKind"] = request["kind"].clone();
            request["requestResource"] = request["resource"].clone();
            request["dryRun"] = (request["dryRun"] == true).into();
            let is_deletion = self.operation() == "DELETE";
            Activation {
                object: Datum::new(if is_deletion {
                    &Value::Null
                } else {
                    &self.request["object"]
                }),
                old_object: Datum::new(&self.request["oldObject"]),
                request: Datum::new(&request),
                namespace: is_namespace_null.then(|| Datum::new(&Value::Null)),
            }
        })
    }
}
