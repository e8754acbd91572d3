//! A mutator is held to the schema of each kind that it applies to, which Gatekeeper never does.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::engine::Step;
use crate::finding::Findings;
use crate::gatekeeper::code::Located;
use crate::gatekeeper::location::{Location, Segment};
use crate::gatekeeper::mutator::MutatorKind;
use crate::gatekeeper::workload::Workload;
use crate::gatekeeper::{Class, Gvk};
use crate::krm::ObjectIx;
use crate::policy::kinds::{KnownKind, Reached, spelt, steps_of};
use crate::rules::Context;
use crate::rules::wording::{advice, instead_of};
use crate::schema::placeholder::settled;
use crate::schema::{self, Problem, Schema, Type};
use crate::yaml::{Path, Trail};

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.of_class(Class::Mutator) {
        let Some((kind, node)) = object.kind().parse().ok().zip(object.node.get("spec")) else {
            continue;
        };
        let spec = Located { field: Path::of(&["spec"]), node };
        let Some(location) = location_at(&spec, "location") else { continue };
        let known = Gvk::applied_by(object.node)
            .filter_map(|gvk| cx.kinds.get(&cx.graph, gvk.group_kind()));
        let targets: IndexMap<_, Rc<KnownKind<'_>>> = known.map(|it| (it.name, it)).collect();
        let before = out.found.len();
        for target in targets.values() {
            // What is wrong for one kind is mostly wrong for the next.
            if out.found.len() == before {
                Mutation { ix, kind, spec: &spec, location: &location, target }.check(out);
            }
        }
    }
}

fn location_at(holder: &Located<'_>, key: &'static str) -> Option<Location> {
    settled(holder.get(key)?.node)?.parse().ok()
}

struct Mutation<'m, 'a> {
    ix: ObjectIx,
    kind: MutatorKind,
    spec: &'m Located<'a>,
    location: &'m Location,
    target: &'m KnownKind<'a>,
}

impl<'a> Mutation<'_, 'a> {
    fn check(&self, out: &mut Findings) {
        let (steps, kind) = (steps_of(self.location), self.target.name.kind);
        let place = (self.ix, self.spec.field.key("location"));
        let fails =
            |why: String| format!("every {kind} that this mutator changes would fail: {why}");
        for (at, segment) in self.location.0.iter().enumerate() {
            let Reached::Field(holder) = self.target.reach(&steps[..at]) else { return };
            let outer = spelt(&steps[..at]);
            match segment {
                Segment::Items { .. } if !holder.is_of(Type::Array) && !holder.is_open() => {
                    out.error(place, fails(format!("{outer} is no list")), "remove the brackets");
                    return;
                }
                Segment::Field(_) if holder.is_of(Type::Array) => {
                    let help = format!("select its items, as in {outer}[name: *]");
                    out.error(place, fails(format!("{outer} is a list")), help);
                    return;
                }
                Segment::Field(name) | Segment::Items { key: name, .. } => {
                    let is_item = matches!(segment, Segment::Items { .. });
                    let path =
                        [&steps[..at + usize::from(is_item)], &[Step::Key(name.clone())]].concat();
                    if let Reached::Absent(_, holder) = self.target.reach(&path) {
                        if !self.is_for_another_workload(at, name) {
                            let message = format!(
                                "this mutator changes nothing: no {kind} has {}",
                                spelt(&path)
                            );
                            out.warning(place, message, instead_of(name, holder));
                        }
                        return;
                    }
                }
            }
        }
        if let Reached::Field(field) = self.target.reach(&steps) {
            self.value(field, &fails, out);
        }
        self.path_tests(out);
    }

    /// `wrong-workload` says that.
    fn is_for_another_workload(&self, at: usize, name: &str) -> bool {
        at == 1 && Workload::with_field(name).is_some() && Workload::of(self.target.name).is_some()
    }

    fn value(&self, field: &Schema<'a>, fails: &dyn Fn(String) -> String, out: &mut Findings) {
        let parameter = |outer, inner| self.spec.get("parameters")?.get(outer)?.get(inner);
        let is_text =
            parameter("assign", "fromMetadata").is_some() || self.kind == MutatorKind::AssignImage;
        if is_text && !field.is_open() && !field.allows(Type::String) {
            let message = fails(format!("it gives a string, and {} is none", self.location));
            out.error(
                (self.ix, self.spec.field.key("location")),
                message,
                "end the location in a string",
            );
        }
        let given = match self.kind {
            MutatorKind::ModifySet => parameter("values", "fromList"),
            _ => parameter("assign", "value"),
        };
        let Some(given) = given else { return };
        for violation in schema::validate(given.node, field, &Trail::Start(&[])) {
            let place = (self.ix, given.field.join(&violation.at));
            let name = match violation.at.is_empty() {
                true => self.location.to_string(),
                false => format!("{} of {}", violation.at, self.location),
            };
            match violation.problem {
                Problem::Type { .. } | Problem::Choice(_) => {
                    let is_quoted =
                        !violation.value.is_plain() && violation.value.as_str().is_some();
                    let help = advice(&violation) + if is_quoted { ", with no quotes" } else { "" };
                    out.error(place, fails(format!("{name} {violation}")), help);
                }
                Problem::Unknown { .. } => {
                    let message = format!(
                        "the API server drops {name}, which no {} has",
                        self.target.name.kind
                    );
                    out.warning(place, message, advice(&violation));
                }
                _ => {}
            }
        }
    }

    fn path_tests(&self, out: &mut Findings) {
        let tests = self
            .spec
            .get("parameters")
            .into_iter()
            .flat_map(|it| it.items("pathTests").collect::<Vec<_>>());
        for test in tests.filter(|it| it.node.text_at(&["condition"]) == Some("MustNotExist")) {
            let Some(path) = location_at(&test, "subPath") else { continue };
            if self.target.is_filled_in(&steps_of(&path)) {
                let message = format!(
                    "this mutator never acts: the API server fills in {path} before any webhook sees a {}",
                    self.target.name.kind
                );
                let help =
                    "test for a field further in, or remove the test and always set the value";
                out.warning((self.ix, test.field.key("condition")), message, help);
            }
        }
    }
}
