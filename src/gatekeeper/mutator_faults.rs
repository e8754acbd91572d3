//! What Gatekeeper's webhook asks of each of the four mutators.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::code::Located;
use super::image::{ImagePart, starts_with_domain};
use super::location::{KeyValue, Location, Segment};
use super::mutator::MutatorKind;
use crate::krm::Object;
use crate::schema::placeholder::{self, fill, settled};
use crate::yaml::{Node, Path};

/// A reason for which it refuses one.
pub struct Fault {
    pub field: Path,
    /// Where in the field's text.
    pub within: Option<Range<usize>>,
    pub problem: String,
    pub help: String,
}

pub const LIST_THE_VALUES: &str = "list the values under parameters.values.fromList";

pub fn faults<'a>(mutator: &Object<'a>) -> Vec<Fault> {
    let Ok(kind) = mutator.kind().parse() else { return Vec::new() };
    let node = mutator.node.get("spec").unwrap_or(mutator.node);
    let spec = Located { field: Path::of(&["spec"]), node };
    let mut review = Review { kind, spec, found: Vec::new() };
    review.all();
    review.found
}

struct Review<'r> {
    kind: MutatorKind,
    spec: Located<'r>,
    found: Vec<Fault>,
}

impl<'r> Review<'r> {
    fn refuse(&mut self, field: Path, problem: &str, help: impl Into<String>) -> &mut Fault {
        let (problem, help) = (problem.to_owned(), help.into());
        self.found.push_mut(Fault { field, within: None, problem, help })
    }

    fn parameter(&self, key: &'static str) -> Option<Located<'r>> {
        self.spec.get("parameters")?.get(key)
    }

    fn all(&mut self) {
        if self.kind != MutatorKind::AssignMetadata {
            self.apply_to();
        }
        let location = self.parsed(&self.spec.clone(), "location");
        if let Some(location) = &location {
            self.location(location);
            self.path_tests(location);
        }
        match self.kind {
            MutatorKind::Assign | MutatorKind::AssignMetadata => self.assign(location.as_ref()),
            MutatorKind::AssignImage => self.image(),
            MutatorKind::ModifySet => self.values(),
        }
    }

    fn apply_to(&mut self) {
        const HELP: &str = "list groups, versions and kinds in each entry; the core group is \"\"";
        if self.spec.get("applyTo").is_none_or(|list| list.node.is_empty()) {
            self.refuse(self.spec.field.key("applyTo"), "it has no applyTo", HELP);
        }
        for entry in self.spec.clone().items("applyTo").filter(|entry| entry.node.is_map()) {
            let lacks = |key: &&'static str| entry.get(key).is_none_or(|list| list.node.is_empty());
            if let Some(key) = ["groups", "versions", "kinds"].into_iter().find(lacks) {
                self.refuse(
                    entry.field.key(key),
                    &format!("this entry of applyTo has no {key}"),
                    HELP,
                );
            }
            self.operations(&entry);
        }
    }

    /// No version takes these as they are: an earlier one does not have the field.
    fn operations(&mut self, entry: &Located<'r>) {
        let (listed, field) = (entry.node.texts_at(&["operations"]), entry.field.key("operations"));
        let mut seen = HashSet::default();
        if let Some(repeated) = listed.iter().find(|name| !seen.insert(**name)) {
            self.refuse(field, &format!("it lists the operation {repeated:?} twice"), "remove one");
        } else if listed.contains(&"*") && listed.len() > 1 {
            self.refuse(
                field,
                "it lists \"*\" beside another operation",
                "keep only one of the two",
            );
        }
    }

    fn parsed(&mut self, holder: &Located<'_>, key: &'static str) -> Option<Location> {
        let written = holder.get(key).map_or(Some(""), |text| text.node.as_str())?;
        let text = fill(written)?;
        let error = match text.parse::<Location>() {
            Ok(location) => return Some(location),
            Err(error) => error,
        };
        let help = "write fields with dots, and items as in spec.containers[name: *].image";
        let fault = self.refuse(holder.field.key(key), &format!("in its {key}, {error}"), help);
        fault.within = (text == written).then_some(error.offset..error.offset);
        None
    }

    fn location(&mut self, location: &Location) {
        use MutatorKind::{Assign, AssignImage, AssignMetadata, ModifySet};
        let is_metadata = location.field(0) == Some("metadata");
        let (problem, help) = match (self.kind, &location.0[..]) {
            (AssignMetadata, [_, _, Segment::Field(_)])
                if is_metadata && matches!(location.field(1), Some("labels" | "annotations")) =>
            {
                return;
            }
            (AssignMetadata, _) => (
                "its location is not one label or annotation",
                "write metadata.labels.NAME or metadata.annotations.NAME, with NAME in quotes if it has a dot or a slash",
            ),
            (Assign | AssignImage, []) => {
                ("it has no location", "set spec.location to the field to change")
            }
            _ if is_metadata => (
                "it cannot change metadata",
                "use AssignMetadata, which can add a label or an annotation",
            ),
            (AssignImage | ModifySet, [.., Segment::Items { .. }]) => {
                ("its location ends in the items of a list", "end it in the field to change")
            }
            (Assign | AssignImage, [.., Segment::Items { key, .. }, Segment::Field(last)])
                if key == last =>
            {
                (
                    "it changes the key by which it finds the item",
                    "select the item by another field",
                )
            }
            _ => return,
        };
        self.refuse(self.spec.field.key("location"), problem, help);
    }

    fn path_tests(&mut self, location: &Location) {
        let Some(parameters) = self.spec.get("parameters") else { return };
        let (mut by_depth, mut has_forbidden) = (HashMap::default(), false);
        for test in parameters.items("pathTests") {
            let Some(path) = self.parsed(&test, "subPath") else { continue };
            let condition = test.node.text_at(&["condition"]).unwrap_or_default();
            if !location.0.starts_with(&path.0) {
                let help = format!("use a part of {location} from its start");
                self.refuse(
                    test.field.key("subPath"),
                    "this subPath is not a prefix of its location",
                    help,
                );
            } else if *by_depth.entry(path.0.len()).or_insert(condition) != condition {
                self.refuse(test.field, "two path tests of one subPath disagree", "remove one");
            } else if condition == "MustExist" && has_forbidden {
                // Gatekeeper goes by their order in the list, whatever their depth.
                self.refuse(
                    test.field,
                    "a MustExist follows a MustNotExist",
                    "list the tests from the outermost path inwards, each MustExist first",
                );
            }
            has_forbidden |= condition == "MustNotExist";
        }
    }

    fn assign(&mut self, location: Option<&Location>) {
        let assign = self.parameter("assign");
        if assign.as_ref().is_some_and(|assign| !assign.node.is_map()) {
            return;
        }
        let sources =
            ["value", "fromMetadata", "externalData"].map(|key| assign.as_ref()?.get(key));
        let is_metadata = self.kind == MutatorKind::AssignMetadata;
        let last = location.and_then(|location| location.0.last());
        match (&sources, last) {
            ([Some(value), None, None], _) if placeholder::is_in(value.node) => {}
            ([Some(value), None, None], _) if is_metadata && value.node.as_str().is_none() => {
                self.refuse(
                    value.field.clone(),
                    "a label or an annotation must be a string",
                    "put the value in quotes",
                );
            }
            ([Some(item), None, None], Some(Segment::Items { key, value })) => {
                self.item(item, key, value)
            }
            ([Some(_), None, None], _) => {}
            (
                [None, Some(source), None] | [None, None, Some(source)],
                Some(Segment::Items { .. }),
            ) => {
                self.refuse(
                    source.field.clone(),
                    "only a `value` can be an item of a list",
                    "end the location in a field",
                );
            }
            ([None, Some(metadata), None], _) => {
                let name = fill(metadata.node.text_at(&["field"]).unwrap_or_default());
                if let Some(name) = name.filter(|name| !matches!(&**name, "name" | "namespace")) {
                    let problem = format!("it cannot read {name:?} from the metadata");
                    self.refuse(
                        metadata.field.key("field"),
                        &problem,
                        r#"use "name" or "namespace""#,
                    );
                }
            }
            ([None, None, Some(external)], _) => {
                let text = |key| fill(external.node.text_at(&[key]).unwrap_or_default());
                if is_metadata && text("dataSource").is_some_and(|source| source != "Username") {
                    let problem = "AssignMetadata can send a provider only the user's name";
                    self.refuse(
                        external.field.key("dataSource"),
                        problem,
                        "set `dataSource: Username`",
                    );
                }
                if text("failurePolicy").as_deref() == Some("UseDefault")
                    && text("default").as_deref() == Some("")
                {
                    self.refuse(
                        external.field.key("default"),
                        "UseDefault needs a default",
                        "set `default`",
                    );
                }
            }
            _ => {
                let field = self.spec.field.key("parameters").key("assign");
                let help = "set exactly one of value, fromMetadata and externalData under parameters.assign";
                self.refuse(field, "it needs one thing to assign", help);
            }
        }
    }

    fn item(&mut self, item: &Located<'_>, key: &str, wanted: &KeyValue) {
        let (problem, help) = match wanted {
            KeyValue::Text(wanted) if item.node.get(key).and_then(Node::as_str) == Some(wanted) => {
                return;
            }
            KeyValue::Text(_) => (
                format!("its value must be an object with the {key} that its location names"),
                "give the value that key",
            ),
            KeyValue::Any => (
                "it assigns to all items of a list at once".to_owned(),
                "name one item, or end the location in a field",
            ),
            // Gatekeeper compares the location's integer with the value's float, and they never agree.
            KeyValue::Number(_) => (
                "it assigns a whole item that it finds by a number".to_owned(),
                "assign the item's fields one by one",
            ),
        };
        self.refuse(item.field.clone(), &problem, help);
    }

    fn image(&mut self) {
        let given = ImagePart::ALL
            .map(|part| self.parameter(part.key()).filter(|value| !value.node.is_empty()));
        if given.iter().all(Option::is_none) {
            let help = "set assignDomain, assignPath or assignTag under parameters";
            self.refuse(self.spec.field.key("parameters"), "it assigns nothing", help);
        }
        for (part, value) in ImagePart::ALL.into_iter().zip(&given) {
            let Some((value, text)) =
                value.as_ref().and_then(|value| Some((value, settled(value.node)?)))
            else {
                continue;
            };
            if !part.accepts(&text) {
                self.refuse(
                    value.field.clone(),
                    &format!("{} cannot be {text:?}", part.key()),
                    part.rule(),
                );
            } else if part == ImagePart::Path && given[0].is_none() && starts_with_domain(&text) {
                self.refuse(
                    value.field.clone(),
                    "its assignPath starts with a domain",
                    "put that part in assignDomain",
                );
            }
        }
    }

    fn values(&mut self) {
        let list = self.parameter("values").and_then(|values| values.get("fromList"));
        if let Some(list) = list.filter(|it| !it.node.is_seq() && !placeholder::is_in(it.node)) {
            self.refuse(list.field, "fromList is not a list", LIST_THE_VALUES);
        }
    }
}
