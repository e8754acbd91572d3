//! What the API server asks of a schema before it makes a CRD of it.

use std::borrow::Cow;

use foldhash::HashSet;
use strum::VariantNames;

use super::keyword::{Keyword, Type};
use super::model::{Dialect, Schema};
use super::pattern::Pattern;
use super::placeholder;
use super::validate::validate_default;
use super::violation::{Problem, shown};
use crate::near_miss::NearMisses;
use crate::yaml::{Node, Path, Trail};

pub struct Flaw {
    pub at: Path,
    pub kind: FlawKind,
    pub problem: String,
    pub help: Cow<'static, str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlawKind {
    /// Refused: it does not say what type each part is, or says so in the wrong place.
    NotStructural,
    /// Refused for another reason.
    Invalid,
    /// Accepted, but this part is dropped.
    Dropped,
}

pub fn flaws(schema: Node<'_>, dialect: Dialect, at: &Trail<'_>) -> Vec<Flaw> {
    let mut review = Review { dialect, checks_defaults: true, found: Vec::new() };
    review.schema(schema, Role::Structure, at);
    review.found
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Structure,
    /// Inside `allOf`, `anyOf`, `oneOf` or `not`, which may only test values.
    Branch,
    /// The first of `allOf`, which may hold the `anyOf` that spells "integer or string".
    FirstOfAll,
}

const TYPES: &str = "array, boolean, integer, number, object or string";

/// The keywords of one schema that hold a value of the right type.
struct Keywords<'a>(Vec<(Keyword, Node<'a>)>);

impl<'a> Keywords<'a> {
    fn get(&self, keyword: Keyword) -> Option<Node<'a>> {
        self.0.iter().find(|entry| entry.0 == keyword).map(|entry| entry.1)
    }

    fn is_on(&self, keyword: Keyword) -> bool {
        self.get(keyword).and_then(Node::as_bool) == Some(true)
    }

    fn is_of(&self, wanted: Type) -> bool {
        self.get(Keyword::Type).and_then(|name| name.text()?.parse().ok()) == Some(wanted)
    }
}

struct Review {
    dialect: Dialect,
    /// The API server looks at no default below `additionalProperties` until it is used.
    checks_defaults: bool,
    found: Vec<Flaw>,
}

impl Review {
    fn add(
        &mut self,
        kind: FlawKind,
        at: &Trail<'_>,
        problem: impl Into<String>,
        help: impl Into<Cow<'static, str>>,
    ) {
        self.found.push(Flaw {
            at: at.to_path(),
            kind,
            problem: problem.into(),
            help: help.into(),
        });
    }

    fn refuse(&mut self, at: &Trail<'_>, keyword: Keyword, problem: &str, help: &'static str) {
        self.add(FlawKind::Invalid, &at.key(keyword.name()), format!("{keyword} {problem}"), help);
    }

    fn schema(&mut self, schema: Node<'_>, role: Role, at: &Trail<'_>) {
        if !schema.is_map() && !schema.is_null() {
            if !placeholder::is_in(schema) {
                self.misplaced(FlawKind::NotStructural, schema, at);
            }
            return;
        }
        let before = self.found.len();
        let keywords = self.read(schema, at);
        if role == Role::Structure {
            self.structure(schema, &keywords, at);
            self.extensions(&keywords, at);
        }
        for &(keyword, value) in &keywords.0 {
            if role != Role::Structure && is_structural(keyword, value) {
                let problem = format!("{keyword} stands inside allOf, anyOf, oneOf or not");
                let help = "move it out to the schema around them, which says what the value is";
                self.add(FlawKind::NotStructural, &at.key(keyword.name()), problem, help);
            } else {
                self.keyword(keyword, value, &keywords, role, at);
            }
        }
        let is_sound = self.found[before..].iter().all(|flaw| flaw.kind == FlawKind::Dropped);
        if let Some(default) =
            keywords.get(Keyword::Default).filter(|_| is_sound && self.checks_defaults)
        {
            self.default(default, schema, &at.key("default"));
        }
    }

    fn misplaced(&mut self, kind: FlawKind, value: Node<'_>, at: &Trail<'_>) {
        let example =
            value.as_str().filter(|name| name.parse::<Type>().is_ok()).unwrap_or("string");
        let problem = format!("{} stands where a schema belongs", shown(value));
        self.add(kind, at, problem, format!("write a mapping, such as `{{type: {example}}}`"));
    }

    fn read<'a>(&mut self, schema: Node<'a>, at: &Trail<'_>) -> Keywords<'a> {
        let mut keywords = Vec::new();
        for (key, value) in schema.entries() {
            let name = key.text().unwrap_or_default();
            let Ok(keyword) = name.parse::<Keyword>() else {
                self.unknown(name, value, &at.key(name));
                continue;
            };
            let (own, each) = keyword.takes();
            let fits = |value, wanted: Option<Type>| {
                wanted.zip(Type::of(value)).is_none_or(|(wanted, found)| wanted.includes(found))
                    || (value.text().is_some() && placeholder::is_in(value))
            };
            let at = at.key(name);
            if value.is_null() {
                continue;
            } else if fits(value, own) && value.items().all(|item| fits(item, each)) {
                keywords.push((keyword, value));
            } else if keyword == Keyword::Properties {
                let help = "write each property as `name: {type: string}`";
                self.add(FlawKind::NotStructural, &at, "properties is not a mapping", help);
            } else if keyword == Keyword::Type {
                keywords.push((keyword, value));
            } else if let Some(own) = own {
                let wanted =
                    each.map_or(format!("of type {own}"), |each| format!("a list of {each}s"));
                let problem = format!("{keyword} must be {wanted}, but is {}", shown(value));
                let help = match keyword {
                    Keyword::Required => {
                        "list the names of the required fields, beside `properties`"
                    }
                    _ => "correct the value",
                };
                self.add(FlawKind::Invalid, &at, problem, help);
            }
        }
        Keywords(keywords)
    }

    fn unknown(&mut self, name: &str, value: Node<'_>, at: &Trail<'_>) {
        let keywords = NearMisses::new(Keyword::VARIANTS.iter().copied());
        let help = match keywords.closest(name, |_| true) {
            Some(meant) => format!("write {meant:?}").into(),
            None if name == "const" => "write an `enum` with the one value".into(),
            None if Keyword::Type.of(value).is_some() => "put it under `properties`".into(),
            // A note for people or for another tool loses nothing by being dropped.
            None if name.starts_with("x-")
                || ["examples", "$comment", "deprecated"].contains(&name) =>
            {
                return;
            }
            None => Cow::from("remove it, or say the same with a keyword that a CRD may use"),
        };
        self.add(FlawKind::Dropped, at, format!("{name:?} is not a keyword of Kubernetes"), help);
    }

    /// Every part must say what it is.
    fn structure(&mut self, schema: Node<'_>, keywords: &Keywords<'_>, at: &Trail<'_>) {
        let is_legacy = self.dialect == Dialect::Legacy;
        let is_typeless = keywords.get(Keyword::Type).is_none_or(Node::is_empty);
        let is_int_or_string = keywords.is_on(Keyword::IntOrString);
        let keeps_unknown = keywords.is_on(Keyword::PreserveUnknownFields)
            || (is_legacy && (is_typeless || keywords.is_of(Type::Object)));
        if !keeps_unknown
            && keywords.get(Keyword::PreserveUnknownFields).and_then(Node::as_bool) == Some(false)
        {
            self.refuse(at, Keyword::PreserveUnknownFields, "cannot be false", "remove it");
        }
        if is_typeless && !is_int_or_string && !keeps_unknown {
            let help = format!("add `type:` with {TYPES}");
            self.add(FlawKind::NotStructural, at, "this part has no type", help);
        }
        if keywords.is_of(Type::Array) && !is_legacy && Keyword::Items.of(schema).is_none() {
            let help = "add `items:` with the schema of one item";
            self.add(FlawKind::NotStructural, at, "this array has no items", help);
        }
        if is_int_or_string && keeps_unknown {
            let problem = "cannot be used where unknown fields are kept, as a legacy schema does";
            let help = "remove one of the two, or set `legacySchema: false`";
            self.refuse(at, Keyword::IntOrString, problem, help);
        }
        let has_properties = keywords.get(Keyword::Properties).is_some_and(|all| !all.is_empty());
        let additional = keywords.get(Keyword::AdditionalProperties);
        if has_properties && additional.is_some_and(|rest| rest.as_bool() != Some(true)) {
            let problem = "it has both properties and additionalProperties";
            let at = at.key(Keyword::AdditionalProperties.name());
            self.add(FlawKind::NotStructural, &at, problem, "remove one of the two");
        }
        let is_described = has_properties || keeps_unknown;
        if keywords.is_on(Keyword::EmbeddedResource)
            && (!keywords.is_of(Type::Object) || !is_described || additional.is_some())
        {
            let help = "give it `type: object` and properties or x-kubernetes-preserve-unknown-fields, and no additionalProperties";
            self.refuse(at, Keyword::EmbeddedResource, "needs an object with fields", help);
        }
    }

    /// How lists and maps merge.
    fn extensions(&mut self, keywords: &Keywords<'_>, at: &Trail<'_>) {
        if let Some(map_type) = keywords.get(Keyword::MapType).and_then(Node::text)
            && !(keywords.is_of(Type::Object) && matches!(map_type, "atomic" | "granular"))
        {
            self.refuse(at, Keyword::MapType, "is misused", "use atomic or granular, on an object");
        }
        let list_type = keywords.get(Keyword::ListType).and_then(Node::text);
        let keys = keywords.get(Keyword::ListMapKeys).map(|keys| keys.texts_at(&[]));
        let keys = keys.unwrap_or_default();
        if keys.is_empty() == (list_type == Some("map")) {
            let help = "a list of the type map names its keys, and no other list does";
            self.refuse(at, Keyword::ListMapKeys, "does not fit the list's type", help);
        }
        let Some(list_type) = list_type else { return };
        let item = keywords.get(Keyword::Items);
        let of_item = |keyword: Keyword| keyword.of(item?)?.text();
        let help = match (list_type, of_item(Keyword::Type)) {
            _ if !keywords.is_of(Type::Array) => "use it only on an array",
            ("atomic", _) => return,
            ("set" | "map", _) if item.is_some_and(|item| Keyword::Nullable.is_on(item)) => {
                "its items cannot be nullable"
            }
            ("set", Some("object")) if of_item(Keyword::MapType) != Some("atomic") => {
                "objects in a set need `x-kubernetes-map-type: atomic`"
            }
            ("set", Some("array"))
                if of_item(Keyword::ListType).is_some_and(|is| is != "atomic") =>
            {
                "lists in a set must be atomic"
            }
            ("set", _) => return,
            ("map", Some("object")) if item.is_some_and(|item| are_keys_of(&keys, item)) => return,
            ("map", _) => {
                "its items must be objects, and each key one of their scalar properties that is required or has a default"
            }
            _ => "use atomic, set or map",
        };
        self.refuse(at, Keyword::ListType, &format!("cannot be {list_type:?} here"), help);
    }

    fn keyword(
        &mut self,
        keyword: Keyword,
        value: Node<'_>,
        all: &Keywords<'_>,
        role: Role,
        at: &Trail<'_>,
    ) {
        let needs_items = || self.dialect == Dialect::Structural && all.is_of(Type::Array);
        let inside = at.key(keyword.name());
        let below = if role == Role::Structure { role } else { Role::Branch };
        match keyword {
            Keyword::Type if value.is_empty() || placeholder::is_in(value) => {}
            Keyword::Type if value.as_str().is_none_or(|name| name.parse::<Type>().is_err()) => {
                let problem = format!("{} is not a type", shown(value));
                self.add(FlawKind::NotStructural, &inside, problem, format!("use {TYPES}"));
            }
            Keyword::Properties => {
                for (name, property) in value.entries() {
                    let at = inside.key(name.text().unwrap_or_default());
                    if role != Role::Structure && name.text() == Some("metadata") {
                        let problem = "metadata stands inside allOf, anyOf, oneOf or not";
                        self.add(FlawKind::NotStructural, &at, problem, "test it elsewhere");
                    }
                    self.schema(property, below, &at);
                }
            }
            // Go reads a scalar here as no schema at all, which only a structural array must have.
            Keyword::Items if value.text().is_some() && !needs_items() => {
                self.misplaced(FlawKind::Dropped, value, &inside);
            }
            Keyword::Items => self.schema(value, below, &inside),
            Keyword::AdditionalProperties if value.as_bool().is_none() => {
                let outside = std::mem::take(&mut self.checks_defaults);
                self.schema(value, below, &inside);
                self.checks_defaults = outside;
            }
            Keyword::Not => self.schema(value, Role::Branch, &inside),
            Keyword::AnyOf if role != Role::Branch && spells_int_or_string(value) => {}
            Keyword::AllOf | Keyword::AnyOf | Keyword::OneOf => {
                for (index, branch) in value.items().enumerate() {
                    let is_first = (keyword, index, role) == (Keyword::AllOf, 0, Role::Structure);
                    let role = if is_first { Role::FirstOfAll } else { Role::Branch };
                    self.schema(branch, role, &inside.index(index));
                }
            }
            Keyword::Pattern if !placeholder::is_in(value) => {
                if let Some(fault) = Pattern::new(value.text().unwrap_or_default()).fault() {
                    let problem = format!("is not a regular expression of Go: {fault}");
                    self.refuse(at, keyword, &problem, "write it in RE2 syntax");
                }
            }
            Keyword::UniqueItems if value.as_bool() == Some(true) => {
                self.refuse(at, keyword, "cannot be true", "write `x-kubernetes-list-type: set`");
            }
            Keyword::PreserveUnknownFields
                if value.as_bool() == Some(false) && role != Role::Structure =>
            {
                self.refuse(at, keyword, "cannot be false", "remove it");
            }
            Keyword::Definitions | Keyword::PatternProperties | Keyword::Id | Keyword::Schema
                if value.is_empty() => {}
            Keyword::Ref | Keyword::Definitions => {
                self.refuse(at, keyword, "is not supported", "write the schema out in each place");
            }
            Keyword::AdditionalItems
            | Keyword::Dependencies
            | Keyword::Id
            | Keyword::PatternProperties
            | Keyword::Schema => self.refuse(at, keyword, "is not supported", "remove it"),
            Keyword::Validations => {
                for (index, rule) in value.items().enumerate() {
                    self.validation(rule, &inside.index(index));
                }
            }
            _ => {}
        }
    }

    fn validation(&mut self, rule: Node<'_>, at: &Trail<'_>) {
        let text = |key| rule.text_at(&[key]).unwrap_or_default().trim();
        let (problem, help) = match (text("rule"), text("message")) {
            ("", _) => ("this validation has no rule", "add `rule:` with a CEL expression"),
            (_, message) if message.contains('\n') => {
                ("its message has a line break", "write one line")
            }
            (rule, "") if rule.contains('\n') => {
                ("a rule of several lines needs a message", "add `message:`")
            }
            _ => return,
        };
        self.add(FlawKind::Invalid, at, problem, help);
    }

    fn default(&mut self, default: Node<'_>, schema: Node<'_>, at: &Trail<'_>) {
        for violation in validate_default(default, &Schema::read(schema, self.dialect), at) {
            if violation.problem.is_refusal() && !matches!(violation.problem, Problem::Repeated) {
                let problem = format!("this default {violation}");
                let help = "give a default that the schema itself accepts".into();
                self.found.push(Flaw { at: violation.at, kind: FlawKind::Invalid, problem, help });
            }
        }
    }
}

/// Whether a keyword says what a value is, rather than testing it.
fn is_structural(keyword: Keyword, value: Node<'_>) -> bool {
    use Keyword as K;
    let is_set = !value.is_empty() && value.as_bool() != Some(false);
    match keyword {
        K::Default | K::ListType | K::MapType => true,
        K::AdditionalProperties => value.as_bool() != Some(false),
        K::Type | K::Description | K::Title | K::Nullable | K::Validations => is_set,
        K::EmbeddedResource | K::IntOrString | K::ListMapKeys | K::PreserveUnknownFields => is_set,
        _ => false,
    }
}

fn spells_int_or_string(any_of: Node<'_>) -> bool {
    any_of.to_json() == serde_json::json!([{"type": "integer"}, {"type": "string"}])
}

fn are_keys_of(keys: &[&str], item: Node<'_>) -> bool {
    let required: HashSet<_> = item.texts_at(&["required"]).into_iter().collect();
    let mut seen = HashSet::default();
    keys.iter().all(|key| {
        item.dig(&["properties", key]).is_some_and(|property| {
            seen.insert(key)
                && !matches!(property.text_at(&["type"]), Some("array" | "object"))
                && !Keyword::Nullable.is_on(property)
                && (required.contains(key) || Keyword::Default.of(property).is_some())
        })
    })
}
