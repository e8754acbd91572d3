//! Assign, AssignImage, AssignMetadata and ModifySet, applied to an object.

use serde_json::{Map, Value, json};

use super::assumption::Assumption;
use super::review::unmatchable;
use super::trace::{Skip, Step, Trace};
use crate::engine::obstacle::Obstacle;
use crate::finding::listing;
use crate::gatekeeper::image::{ImagePart, with_parts};
use crate::gatekeeper::location::{KeyValue, Location, Segment};
use crate::gatekeeper::mutator::{MutatorKind, Operations, applications, conflicts};
use crate::gatekeeper::mutator_faults::faults;
use crate::gatekeeper::versions::Feature;
use crate::gatekeeper::{Criteria, Gvk, Home, Source, Subject};
use crate::krm::Object;
use crate::schema::stored;

pub struct Mutator<'a> {
    pub object: &'a Object<'a>,
    /// `None` for AssignMetadata, which has only `match`.
    applies_to: Option<Vec<(Gvk<'a>, Operations)>>,
    /// Whether a conflict stops it: where Gatekeeper knows no operations, and where it does.
    is_stopped: [bool; 2],
    criteria: Criteria<'a>,
    location: Location,
    /// For each segment, whether it must exist or must not.
    must_exist: Vec<Option<bool>>,
    change: Change<'a>,
}

/// Where and why an object comes before the mutators.
#[derive(Clone, Copy)]
pub struct Occasion<'o> {
    pub home: Home<'o>,
    /// That of the request. `None` for an object that is generated.
    pub operation: Option<&'o str>,
    pub assumption: &'o Assumption,
}

impl Occasion<'_> {
    fn source(self) -> Source {
        if self.operation.is_some() { Source::Original } else { Source::Generated }
    }
}

enum Change<'a> {
    Value(Value),
    FromMetadata(&'a str),
    ExternalData,
    Image([&'a str; 3]),
    Merge(Vec<Value>),
    Prune(Vec<Value>),
}

impl<'a> Mutator<'a> {
    /// Those that Gatekeeper takes, in the order of applying.
    pub fn all(objects: impl Iterator<Item = &'a Object<'a>>) -> Vec<Self> {
        let mut all: Vec<_> = objects.filter_map(Self::new).collect();
        all.sort_by_key(|mutator| (mutator.object.kind(), mutator.object.name));
        for knows_operations in [false, true] {
            for conflict in conflicts(all.iter().map(|it| it.object.node), knows_operations) {
                for at in [conflict.earlier, conflict.later] {
                    all[at].is_stopped[usize::from(knows_operations)] = true;
                }
            }
        }
        all
    }

    /// Whether a conflict stops it on every version.
    pub fn is_in_conflict(&self) -> bool {
        self.is_stopped == [true; 2]
    }

    /// `None` for one that Gatekeeper refuses.
    pub fn new(object: &'a Object<'a>) -> Option<Self> {
        faults(object).is_empty().then_some(())?;
        let (kind, spec) = (object.kind().parse().ok()?, object.node.get("spec")?);
        let location: Location = spec.text_at(&["location"])?.parse().ok()?;
        let text = |key| spec.text_at(&["parameters", key]).unwrap_or_default();
        let assign = |key| spec.dig(&["parameters", "assign", key]).filter(|node| !node.is_null());
        let change = match kind {
            MutatorKind::AssignImage => Change::Image(ImagePart::ALL.map(|part| text(part.key()))),
            MutatorKind::ModifySet => {
                let values = spec.items_at(&["parameters", "values", "fromList"]);
                let values = values.map(|value| stored(value, None)).collect();
                if text("operation") == "prune" {
                    Change::Prune(values)
                } else {
                    Change::Merge(values)
                }
            }
            _ => match (assign("fromMetadata"), assign("value")) {
                (Some(from), _) => Change::FromMetadata(from.text_at(&["field"])?),
                (_, Some(value)) => Change::Value(stored(value, None)),
                _ => assign("externalData").map(|_| Change::ExternalData)?,
            },
        };
        let mut must_exist = vec![None; location.0.len()];
        for test in spec.items_at(&["parameters", "pathTests"]) {
            let path: Location = test.text_at(&["subPath"])?.parse().ok()?;
            let condition = test.text_at(&["condition"])? == "MustExist";
            *must_exist.get_mut(path.0.len().checked_sub(1)?)? = Some(condition);
        }
        let is_metadata = kind == MutatorKind::AssignMetadata;
        if is_metadata {
            *must_exist.last_mut()? = Some(false);
        }
        let applies_to = (!is_metadata).then(|| applications(object.node).collect());
        Some(Self {
            object,
            applies_to,
            is_stopped: [false; 2],
            criteria: Criteria::of(object.node),
            location,
            must_exist,
            change,
        })
    }

    fn applies_to(&self, subject: Subject<'_>, occasion: Occasion<'_>) -> bool {
        let Some(applies_to) = &self.applies_to else { return true };
        let mut own = applies_to.iter().filter(|(gvk, _)| *gvk == subject.gvk());
        let before = !self.is_stopped[0] && own.clone().next().is_some();
        let since = !self.is_stopped[1] && own.any(|(_, it)| it.include(occasion.operation));
        let heeds_operations =
            before != since && occasion.assumption.has(Feature::MutatorOperations);
        if heeds_operations { since } else { before }
    }

    /// Why it has left the object as it was.
    fn skip(&self, subject: Subject<'_>, occasion: Occasion<'_>) -> Skip {
        let (home, kinds) = (occasion.home, self.applies_to.iter().flatten().map(|(gvk, _)| *gvk));
        match self.criteria.passes_over(subject, home, occasion.source()) {
            _ if !self.applies_to(subject, occasion) => {
                match kinds.clone().any(|it| it == subject.gvk()) {
                    false => Skip::ApplyTo(listing(kinds, "and")),
                    true if self.is_stopped[0]
                        && !occasion.assumption.has(Feature::MutatorOperations) =>
                    {
                        Skip::Conflict
                    }
                    true => Skip::ApplyTo(format!("{} in other operations", subject.gvk())),
                }
            }
            Ok(Some(field)) => Skip::Match(field, self.criteria.asks_for(field, subject, home)),
            _ => Skip::NoChange,
        }
    }

    fn mutate(&self, object: &mut Value, occasion: Occasion<'_>) -> Result<bool, Obstacle> {
        let subject = Subject(object);
        if !self.applies_to(subject, occasion)
            || !self
                .criteria
                .matches(subject, occasion.home, occasion.source())
                .map_err(|what| unmatchable(what, subject))?
        {
            return Ok(false);
        }
        let own_field = match self.change {
            Change::FromMetadata(field) => Some(Change::Value(subject.metadata(field).into())),
            _ => None,
        };
        self.descend(object, 0, own_field.as_ref().unwrap_or(&self.change))
    }

    fn allows(&self, depth: usize, exists: bool) -> bool {
        self.must_exist[depth].is_none_or(|wanted| wanted == exists)
    }

    /// Whether it set anything. What is missing on the way is made only if so.
    fn descend(
        &self,
        current: &mut Value,
        depth: usize,
        change: &Change<'_>,
    ) -> Result<bool, Obstacle> {
        let Some(segment) = self.location.0.get(depth) else { return Ok(false) };
        match (segment, current, self.location.0.get(depth + 1)) {
            (Segment::Field(name), Value::Object(fields), _)
                if !self.allows(depth, fields.contains_key(name)) =>
            {
                Ok(false)
            }
            (Segment::Field(name), Value::Object(fields), None) => {
                self.set(fields, name, change).map(|()| true)
            }
            (Segment::Field(name), Value::Object(fields), Some(next)) => {
                if let Some(inner) = fields.get_mut(name) {
                    return self.descend(inner, depth + 1, change);
                }
                let mut made =
                    if matches!(next, Segment::Field(_)) { json!({}) } else { json!([]) };
                let is_set = self.descend(&mut made, depth + 1, change)?;
                fields.extend(is_set.then(|| (name.clone(), made)));
                Ok(is_set)
            }
            (Segment::Items { key, value }, Value::Array(items), _) => {
                self.among(items, (key, value), depth, change)
            }
            _ => Err(self.misfit()),
        }
    }

    fn among(
        &self,
        items: &mut Vec<Value>,
        (key, wanted): (&str, &KeyValue),
        depth: usize,
        change: &Change<'_>,
    ) -> Result<bool, Obstacle> {
        let wanted = match wanted {
            KeyValue::Any => None,
            KeyValue::Text(text) => Some(json!(text)),
            KeyValue::Number(number) => Some(json!(number)),
        };
        let is_wanted = |item: &Value| wanted.as_ref().is_none_or(|wanted| item[key] == *wanted);
        let exists = wanted.is_none() || items.iter().any(is_wanted);
        if !self.allows(depth, exists) {
            return Ok(false);
        }
        if !exists {
            items.push(json!({key: wanted}));
        }
        let mut is_set = false;
        for item in items.iter_mut().filter(|item| is_wanted(item)) {
            match change {
                _ if depth + 1 < self.location.0.len() => {
                    is_set |= self.descend(item, depth + 1, change)?
                }
                Change::Value(whole) if wanted.is_some() && is_wanted(whole) => {
                    whole.clone_into(item);
                    return Ok(true);
                }
                _ => return Err(self.misfit()),
            }
        }
        if !exists && !is_set {
            items.pop();
        }
        Ok(is_set)
    }

    fn set(
        &self,
        fields: &mut Map<String, Value>,
        name: &str,
        change: &Change<'_>,
    ) -> Result<(), Obstacle> {
        let new = match (change, fields.get(name)) {
            (Change::Value(value), _) => value.clone(),
            (Change::Image(parts), None) => with_parts("", *parts).into(),
            (Change::Image(parts), Some(Value::String(image))) => with_parts(image, *parts).into(),
            (Change::Merge(values), None) => values.clone().into(),
            (Change::Merge(values), Some(Value::Array(old))) => {
                let mut merged = old.clone();
                for value in values {
                    if !merged.contains(value) {
                        merged.push(value.clone());
                    }
                }
                merged.into()
            }
            (Change::Prune(_), None) => return Ok(()),
            (Change::Prune(values), Some(Value::Array(old))) => {
                old.iter().filter(|item| !values.contains(item)).cloned().collect()
            }
            (Change::ExternalData, _) => {
                return Err(Obstacle::Unsupported("it takes a value from external data".into()));
            }
            _ => return Err(self.misfit()),
        };
        fields.insert(name.to_owned(), new);
        Ok(())
    }

    fn misfit(&self) -> Obstacle {
        Obstacle::Unsupported(format!(
            "the object has another shape than its location {}",
            self.location
        ))
    }
}

/// Applies `mutators` in their order until nothing changes. Fails with the one that is in the way.
pub fn settle<'a>(
    mutators: &[Mutator<'a>],
    object: &mut Value,
    occasion: Occasion<'_>,
    trace: &mut Trace<'a>,
) -> Result<(), (&'a Object<'a>, Obstacle)> {
    let Some(mut last) = mutators.first() else { return Ok(()) };
    let start = trace.steps().len();
    for _ in 0..=mutators.len() {
        let (before, round) = (object.clone(), trace.steps().len());
        let mut seen = trace.is_on().then(|| object.clone());
        for mutator in mutators {
            if mutator.mutate(object, occasion).map_err(|why| (mutator.object, why))? {
                last = mutator;
                if let Some(seen) = seen.as_mut().filter(|seen| *seen != object) {
                    let (before, after) = (std::mem::replace(seen, object.clone()), object.clone());
                    trace.note(|| Step::Mutated { mutator: mutator.object, before, after });
                }
            }
        }
        if *object == before {
            // What this round did, it also undid.
            trace.rewind(round);
            for each in if trace.is_on() { mutators } else { &[] } {
                let is_its = |step: &Step<'_>| matches!(step, Step::Mutated { mutator, .. } if std::ptr::eq(*mutator, each.object));
                if !trace.steps()[start..].iter().any(is_its) {
                    trace.note(|| Step::Skipped(each.object, each.skip(Subject(object), occasion)));
                }
            }
            return Ok(());
        }
    }
    Err((last.object, Obstacle::Unusable("the mutators go on changing the object for ever".into())))
}
