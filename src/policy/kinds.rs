//! What the objects of a kind can hold, by Kubernetes' own types and by the package's CRDs.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::engine::Step;
use crate::gatekeeper::location::{Location, Segment};
use crate::gatekeeper::{self, Class, Gvk};
use crate::graph::Graph;
use crate::krm::{GroupKind, ObjectIx, builtin, complete};
use crate::schema::{Schema, Type};

/// Optional by their types, and yet in every request: the API server demands them or writes them.
const ALWAYS: &str = "spec status metadata.name metadata.namespace metadata.uid \
    metadata.creationTimestamp metadata.generation template.metadata template.spec spec.template \
    jobTemplate.spec spec.selector containers.image initContainers.image ephemeralContainers.image";
/// The admission plugins of any cluster add these to a Pod.
const IN_ANY_POD: [&str; 5] =
    ["preemptionPolicy", "priority", "serviceAccount", "serviceAccountName", "tolerations"];

/// A kind, with a schema for each of its versions.
pub struct KnownKind<'a> {
    pub name: GroupKind<'a>,
    pub versions: Vec<Schema<'a>>,
    is_custom: bool,
}

/// Where a path leads in a schema.
pub enum Reached<'s, 'a> {
    Field(&'s Schema<'a>),
    /// The schema says nothing from some step on.
    Unknown,
    /// The step with this index is not in that holder.
    Absent(usize, &'s Schema<'a>),
}

#[derive(Default)]
pub struct Kinds<'a>(RefCell<HashMap<GroupKind<'a>, Option<Rc<KnownKind<'a>>>>>);

impl<'a> Kinds<'a> {
    pub fn get(&self, graph: &Graph<'a>, name: GroupKind<'a>) -> Option<Rc<KnownKind<'a>>> {
        let read = || {
            let own = builtin::types().filter(|(kind, _)| *kind == name);
            let crd = graph.crd(name).into_iter().map(|ix| graph.package[ix].node);
            let custom =
                crd.flat_map(|it| it.items_at(&["spec", "versions"])).map(Schema::of_custom);
            let mut versions: Vec<_> = own.map(|(_, it)| Schema::of_built_in(it)).collect();
            let is_custom = versions.is_empty();
            versions.extend(custom.collect::<Option<Vec<_>>>()?);
            (!versions.is_empty()).then(|| Rc::new(KnownKind { name, versions, is_custom }))
        };
        self.0.borrow_mut().entry(name).or_insert_with(read).clone()
    }

    pub fn built_in(&self, graph: &Graph<'a>) -> impl Iterator<Item = Rc<KnownKind<'a>>> {
        builtin::types().filter_map(move |(name, _)| self.get(graph, name))
    }

    /// The kinds that the constraints name, each once. `None` stands for one that is not known, or for all.
    pub fn matched_by(
        &self,
        graph: &Graph<'a>,
        constraints: &[ObjectIx],
    ) -> Vec<Option<Rc<KnownKind<'a>>>> {
        let of = |&ix: &ObjectIx| gatekeeper::selectors(graph.package[ix].node, Class::Constraint);
        let selectors: Vec<_> = constraints.iter().flat_map(of).collect();
        let named = selectors.iter().flat_map(|it| it.kinds_or_star());
        // Under any group, a built-in kind is what is meant.
        let known = |it: GroupKind<'a>| {
            if it.group == "*" { self.named(graph, it.kind) } else { self.get(graph, it) }
        };
        let mut all: Vec<_> = named.map(known).collect();
        all.sort_by_key(|it| it.as_ref().map(|it| it.name));
        all.dedup_by_key(|it| it.as_ref().map(|it| it.name));
        all
    }

    /// The built-in kind of this name.
    pub fn named(&self, graph: &Graph<'a>, kind: &str) -> Option<Rc<KnownKind<'a>>> {
        self.get(graph, builtin::types().find(|(it, _)| it.kind == kind)?.0)
    }
}

pub fn reach<'s, 'a>(mut schema: &'s Schema<'a>, steps: &[Step]) -> Reached<'s, 'a> {
    for (at, step) in steps.iter().enumerate() {
        schema = match step.key().map_or_else(|| schema.member(), |key| schema.field(key)) {
            Some(inner) => inner,
            None if step.key().is_none() || schema.is_open() => return Reached::Unknown,
            None => return Reached::Absent(at, schema),
        };
    }
    Reached::Field(schema)
}

impl<'a> KnownKind<'a> {
    /// In the version where the path gets furthest.
    pub fn reach(&self, steps: &[Step]) -> Reached<'_, 'a> {
        let each = self.versions.iter().map(|schema| reach(schema, steps));
        let furthest = each.max_by_key(|reached| match reached {
            Reached::Absent(at, _) => *at,
            Reached::Unknown => steps.len(),
            Reached::Field(_) => usize::MAX,
        });
        furthest.unwrap_or(Reached::Unknown)
    }

    pub fn has(&self, steps: &[Step]) -> bool {
        matches!(self.reach(steps), Reached::Field(_))
    }

    /// Whether the API server writes the last field wherever a request has its holder and lacks it.
    pub fn is_filled_in(&self, steps: &[Step]) -> bool {
        let Some((Step::Key(last), holder)) = steps.split_last() else { return false };
        if self.is_custom {
            return matches!(self.reach(steps), Reached::Field(it) if it.default.is_some());
        }
        let is_of_a_pod = self.name == GroupKind::new("", "Pod") && holder.len() == 1;
        let mut object = holder.iter().rev().fold(json!({}), |inner, step| match step.key() {
            Some(key) => json!({key: inner}),
            None => json!([inner]),
        });
        if let Some(object) = object.as_object_mut() {
            object.insert("apiVersion".into(), self.api_version().into());
            object.insert("kind".into(), self.name.kind.into());
        }
        complete::decode(&mut object);
        let value =
            steps.iter().fold(&object, |at, step| step.key().map_or(&at[0], |key| &at[key]));
        // A volume gets that one only for want of any other source.
        (*value != Value::Null && last != "emptyDir")
            || (is_of_a_pod && IN_ANY_POD.contains(&last.as_str()))
    }

    /// Whether a valid object that has the last field's holder surely can lack that field.
    pub fn may_lack(&self, steps: &[Step]) -> bool {
        let Some((Step::Key(last), outer)) = steps.split_last() else { return false };
        let (Reached::Field(holder), Reached::Field(field)) =
            (self.reach(outer), self.reach(steps))
        else {
            return false;
        };
        let named = outer.iter().rev().find_map(Step::key).map(|it| format!("{it}.{last}"));
        let is_always = ALWAYS.split_whitespace().any(|it| it == named.as_ref().unwrap_or(last));
        let are_defaults_known =
            self.is_custom || complete::is_completed(&self.api_version(), self.name.kind);
        !holder.required.contains(&last.as_str())
            && !is_always
            && (are_defaults_known || field.is_of(Type::Array) || field.is_of(Type::Object))
            && !self.is_filled_in(steps)
    }

    /// All that are completed are served as v1.
    fn api_version(&self) -> String {
        Gvk { group: self.name.group, version: "v1", kind: self.name.kind }.api_version()
    }
}

pub fn steps_of(location: &Location) -> Vec<Step> {
    let step = |segment: &Segment| match segment {
        Segment::Field(name) => Step::Key(name.clone()),
        Segment::Items { .. } => Step::Any,
    };
    location.0.iter().map(step).collect()
}

/// As in `spec.containers[*].image`.
pub fn spelt(steps: &[Step]) -> String {
    let parts = steps.iter().map(|step| step.key().map_or("[*]".into(), |key| format!(".{key}")));
    parts.collect::<String>().trim_start_matches('.').to_owned()
}
