//! An admission request, and the object in it.

use std::cell::OnceCell;

use serde_json::{Value, json};

use super::assumption::Assumption;
use super::route::Route;
use crate::engine::cel::evaluate::{Activation, Datum};
use crate::engine::obstacle::Obstacle;
use crate::engine::particulars::{self, REQUEST};
use crate::engine::rego::evaluate::Data;
use crate::gatekeeper::versions::Feature;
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

/// The request of an AdmissionReview.
pub fn request_in(review: Node<'_>) -> Result<Value, String> {
    const FIELDS: &str = "dryRun kind name namespace object oldObject operation options \
            requestKind requestResource requestSubResource resource subResource uid userInfo";
    let request = review.get("request").map(|request| stored(request, None)).unwrap_or_default();
    let mut fields = request.as_object().ok_or("the AdmissionReview has no request")?.keys();
    if let Some(unknown) = fields.find(|key| !FIELDS.split_whitespace().any(|known| known == *key))
    {
        return Err(format!("an admission request has no field {unknown:?}"));
    }
    if request["operation"] == "DELETE" && !request["oldObject"].is_object() {
        return Err("a request to DELETE needs an oldObject".into());
    }
    let sides = if request["operation"] == "DELETE" {
        &["oldObject"][..]
    } else {
        &["object", "oldObject"]
    };
    let objects = sides.iter().map(|key| &request[key]).filter(|object| object.is_object());
    let lack_kinds: Vec<_> = objects.map(|object| Subject(object).gvk().kind.is_empty()).collect();
    match lack_kinds.is_empty() || lack_kinds.contains(&true) {
        true => Err("the request needs an object or an oldObject, each with a kind".into()),
        false => Ok(request),
    }
}

/// What a template finds as `namespaceObject`.
#[derive(Clone)]
enum NamespaceObject {
    /// Rego finds nothing, and CEL null.
    NotGiven,
    /// Null for an object that has no namespace.
    Given(Value),
    NotAtHand,
}

pub struct Review {
    /// An AdmissionRequest.
    request: Value,
    pub source: Source,
    pub route: Route,
    pub assumption: Assumption,
    namespace_object: NamespaceObject,
    for_rego: OnceCell<Data>,
    for_cel: OnceCell<Activation>,
}

impl Review {
    /// The request that audit and gator make up for an object. It has no operation and no user.
    pub fn of_object(object: Value, source: Source, assumption: &Assumption) -> Self {
        let subject = Subject(&object);
        let Gvk { group, version, kind } = subject.gvk();
        let mut request = json!({"kind": {"group": group, "version": version, "kind": kind}});
        for key in ["name", "namespace"].into_iter().filter(|key| !subject.metadata(key).is_empty())
        {
            request[key] = subject.metadata(key).into();
        }
        request["object"] = object;
        Self { source, ..Self::of_request(request, assumption) }
    }

    /// The request that the webhook makes up for what it generates from a new object.
    pub fn of_generated(object: Value, assumption: &Assumption) -> Self {
        let mut review = Self::of_object(object, Source::Generated, assumption);
        if assumption.has(Feature::ExpandedOperation) {
            review.request["operation"] = "CREATE".into();
        }
        Self { route: Route::Webhook, ..review }
    }

    /// Gives it `namespaceObject`, where its route and Gatekeeper's version do. That is null for no
    /// namespace and under gator, and `None` if it is not at hand.
    pub fn in_namespace(self, namespace: Option<Value>) -> Self {
        let is_given = matches!(self.route, Route::ApiServer { .. })
            || self.assumption.has(Feature::NamespaceObject);
        let namespace_object = match namespace {
            _ if !is_given => NamespaceObject::NotGiven,
            Some(namespace) => NamespaceObject::Given(namespace),
            None => NamespaceObject::NotAtHand,
        };
        Self { namespace_object, ..self }
    }

    /// Fails if code that reads `namespaceObject` cannot be run.
    pub fn check_namespace(&self) -> Result<(), Obstacle> {
        match self.namespace_object {
            NamespaceObject::NotAtHand => Err(Obstacle::Unsupported(
                "it reads namespaceObject, and the object's Namespace is not at hand".into(),
            )),
            _ => Ok(()),
        }
    }

    /// The request to create an object, from a user who is not known.
    pub fn of_creation(object: Value, route: Route, assumption: &Assumption) -> Self {
        let Gvk { group, version, kind } = Subject(&object).gvk();
        let plural = known_resource(GroupKind::new(group, kind)).map_or("", |known| known.plural);
        let resource = json!({"group": group, "version": version, "resource": plural});
        let mut review = Self::of_object(object, Source::Original, assumption);
        let request = &mut review.request;
        request["operation"] = "CREATE".into();
        request["requestKind"] = request["kind"].clone();
        request["requestResource"] = resource.clone();
        request["resource"] = resource;
        request["dryRun"] = false.into();
        request["options"] = json!({"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"});
        Self { route, ..review }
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
        let namespace_object = self.namespace_object.clone();
        let blank = Self::of_request(request, &self.assumption);
        Some(Self { source: self.source, route: self.route, namespace_object, ..blank })
    }

    /// What the request leaves out is filled in as Go writes it.
    pub fn of_request(given: Value, assumption: &Assumption) -> Self {
        let mut request = json!({
            "uid": "", "operation": "", "userInfo": {},
            "kind": {"group": "", "version": "", "kind": ""},
            "resource": {"group": "", "version": "", "resource": ""},
            "object": null, "oldObject": null, "options": null,
        });
        let Value::Object(fields) = given else { return Self::of_request(request, assumption) };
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
            route: Route::Direct,
            assumption: assumption.clone(),
            namespace_object: NamespaceObject::NotGiven,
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

    /// The same for two reviews only if an engine is given the same, apart from particulars.
    pub fn likeness(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(2048);
        particulars::likeness(REQUEST, &self.request, &mut bytes);
        bytes.push(matches!(self.route, Route::ApiServer { .. }).into());
        match &self.namespace_object {
            NamespaceObject::NotGiven => bytes.push(0),
            NamespaceObject::NotAtHand => bytes.push(1),
            NamespaceObject::Given(namespace) => particulars::likeness("", namespace, &mut bytes),
        }
        bytes
    }

    pub fn for_rego(&self) -> Data {
        let convert = || match &self.namespace_object {
            NamespaceObject::Given(namespace) => {
                let mut request = self.request.clone();
                request["namespaceObject"] = namespace.clone();
                Data::of_review_with_namespace(&request)
            }
            _ => Data::of_review(&self.request),
        };
        self.for_rego.get_or_init(convert).clone()
    }

    pub fn for_cel(&self) -> &Activation {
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
                object: match is_deletion {
                    true => Datum::new("", &Value::Null),
                    false => Datum::new("object", &self.request["object"]),
                },
                old_object: Datum::new("oldObject", &self.request["oldObject"]),
                request: Datum::new(REQUEST, &request),
                namespace: match &self.namespace_object {
                    NamespaceObject::NotGiven => Some(Datum::new("", &Value::Null)),
                    NamespaceObject::Given(it) => Some(Datum::new("", &without_type(it))),
                    NamespaceObject::NotAtHand => None,
                },
                is_at_api_server: matches!(self.route, Route::ApiServer { .. }),
            }
        })
    }
}

/// CEL's `namespaceObject` has no `apiVersion` and no `kind`.
fn without_type(namespace: &Value) -> Value {
    let mut bare = namespace.clone();
    if let Value::Object(fields) = &mut bare {
        fields.retain(|key, _| !matches!(key.as_str(), "apiVersion" | "kind"));
    }
    bare
}
