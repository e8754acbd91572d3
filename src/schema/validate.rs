//! Holds a value to a schema: pruning, defaults and every keyword but the CEL rules, in one walk.

use std::borrow::Cow;

use foldhash::HashSet;
use serde_json::Value;

use super::keyword::{Type, number};
use super::model::{Additional, Bound, Check, Schema};
use super::placeholder;
use super::stored::{Field, fields, kept, stored};
use super::violation::{Meant, Problem, Violation};
use crate::yaml::{Node, Scalar, Trail};

/// The fields that a resource has without its schema saying so.
const IMPLICIT: [&str; 3] = ["apiVersion", "kind", "metadata"];

pub fn validate<'a>(value: Node<'a>, schema: &Schema<'a>, at: &Trail<'_>) -> Vec<Violation<'a>> {
    Walk::default().run(value, Part::whole(schema), at)
}

/// A schema's own default must be valid as it is written, with no help from other defaults.
pub fn validate_default<'a>(
    value: Node<'a>,
    schema: &Schema<'a>,
    at: &Trail<'_>,
) -> Vec<Violation<'a>> {
    Walk::default().run(value, Part { defaults: None, ..Part::whole(schema) }, at)
}

#[derive(Clone, Copy)]
struct Part<'s, 'a> {
    schema: &'s Schema<'a>,
    /// Where defaults come from. Inside `oneOf` and its like, that is not `schema`.
    defaults: Option<&'s Schema<'a>>,
    /// A branch of `oneOf` and its like only tests the value, and knows no unknown fields.
    is_branch: bool,
    /// A list that keeps unknown fields passes that on to its items.
    keeps_unknown: bool,
}

impl<'s, 'a> Part<'s, 'a> {
    fn whole(schema: &'s Schema<'a>) -> Self {
        Self { schema, defaults: Some(schema), is_branch: false, keeps_unknown: false }
    }

    fn branch(self, schema: &'s Schema<'a>) -> Self {
        Self { schema, is_branch: true, ..self }
    }

    fn is_open(self) -> bool {
        self.is_branch || self.keeps_unknown || self.schema.keeps_unknown
    }
}

#[derive(Default)]
struct Walk<'s, 'a> {
    found: Vec<Violation<'a>>,
    /// The schemas of the objects around the value, outermost first.
    around: Vec<&'s Schema<'a>>,
}

impl<'s, 'a> Walk<'s, 'a> {
    fn run(mut self, value: Node<'a>, part: Part<'s, 'a>, at: &Trail<'_>) -> Vec<Violation<'a>> {
        self.value(value, part, at);
        self.found
    }

    fn report(&mut self, at: &Trail<'_>, value: Node<'a>, problem: Problem<'a>) {
        self.found.push(Violation { at: at.to_path(), value, problem });
    }

    fn value(&mut self, value: Node<'a>, part: Part<'s, 'a>, at: &Trail<'_>) {
        let schema = part.schema;
        let (filled, mut scalar);
        scalar = value.scalar();
        // Any string will do for most strings, and Rego is a long one to search.
        if schema.is_of(Type::String) && schema.checks.is_empty() && is_multiline(scalar) {
            return;
        }
        if let Some(Scalar::String(text)) = scalar {
            filled = placeholder::fill(text);
            scalar = match &filled {
                Some(Cow::Borrowed(_)) => scalar,
                Some(Cow::Owned(text)) if !text.is_empty() && !text.starts_with('[') => {
                    Some(retyped(text, value, schema))
                }
                _ if schema.checks.is_empty() && matches!(schema.types, [] | [Type::String]) => {
                    return;
                }
                _ => return self.report(at, value, Problem::Unjudged),
            };
        }
        let found = scalar.map_or_else(|| Type::of(value), Type::of_scalar);
        let fits = |found| schema.types.iter().any(|wanted| wanted.includes(found));
        // In a default, the API server lets anything pass for "integer or string".
        let is_typed =
            schema.types.len() == 1 || (schema.types.len() > 1 && part.defaults.is_some());
        if is_typed && !found.map_or(schema.nullable, fits) {
            return self.report(at, value, Problem::Type { wanted: schema.types, found });
        }
        for check in &schema.checks {
            if found.is_some() || matches!(check, Check::Enum(..)) {
                self.check(check, value, scalar, part, at);
            }
        }
        match found {
            Some(Type::Array) => self.items(value, part, at),
            Some(Type::Object) => self.fields(value, part, at),
            _ => {}
        }
    }

    fn items(&mut self, list: Node<'a>, part: Part<'s, 'a>, at: &Trail<'_>) {
        // With no schema for them, items can still hold fields that are dropped.
        let each = match part.schema.items.as_deref() {
            Some(each) => each,
            None if part.is_open() => return,
            None => part.schema,
        };
        let defaults = part.defaults.and_then(|schema| schema.items.as_deref());
        let inner = Part { schema: each, defaults, keeps_unknown: part.is_open(), ..part };
        for (index, item) in list.items().enumerate() {
            self.value(kept(item, defaults).unwrap_or(item), inner, &at.index(index));
        }
    }

    fn fields(&mut self, map: Node<'a>, part: Part<'s, 'a>, at: &Trail<'_>) {
        let schema = part.schema;
        if part.is_open() && schema.says_nothing_of_fields() {
            return;
        }
        let fields = fields(map, part.defaults, |name, null| {
            if !part.is_branch {
                self.report(&at.key(name), null, Problem::Null);
            }
        });
        self.around.push(schema);
        for field in &fields {
            let at = at.key(field.spelling);
            match schema.field(field.name) {
                Some(inner) => {
                    // Mostly the defaults come from this very schema, which saves a look-up.
                    let defaults = match part.defaults {
                        Some(same) if std::ptr::eq(same, schema) => Some(inner),
                        other => other.and_then(|schema| schema.field(field.name)),
                    };
                    let inner = Part { schema: inner, defaults, keeps_unknown: false, ..part };
                    self.value(field.value, inner, &at);
                }
                None if schema.is_resource && IMPLICIT.contains(&field.name) => {}
                None if part.is_branch && !matches!(schema.additional, Additional::Forbidden) => {}
                None => self.undescribed(field, map, part, &at),
            }
        }
        self.around.pop();
        let implicit = if schema.is_resource { &IMPLICIT[..2] } else { &[] };
        if !schema.required.is_empty() || !implicit.is_empty() {
            let present: HashSet<_> = fields.iter().map(|field| field.name).collect();
            for name in schema.required.iter().chain(implicit) {
                if !present.contains(name) {
                    self.report(at, map, Problem::Missing(name));
                }
            }
        }
    }

    fn undescribed(
        &mut self,
        field: &Field<'a>,
        map: Node<'a>,
        part: Part<'s, 'a>,
        at: &Trail<'_>,
    ) {
        const MOST_LISTED: usize = 64;
        let (schema, name) = (part.schema, field.name);
        if placeholder::find_all(name).next().is_some() {
            return;
        }
        let spelling = schema.nearest_property(name);
        if part.is_open() && !matches!(schema.additional, Additional::Forbidden) {
            if let Some(meant) = spelling.filter(|meant| map.get(meant).is_none()) {
                self.report(at, field.value, Problem::Misspelt(meant));
            }
            return;
        }
        let outward = || {
            let holds = |outer: &&Schema<'_>| outer.properties.contains_key(name);
            (self.around.iter().any(holds) && !IMPLICIT.contains(&name)).then_some(Meant::Outward)
        };
        let inward = || {
            let mut nearby = schema.properties.iter().take(MOST_LISTED);
            nearby.find(|(_, inner)| describes(inner, name, 3)).map(|(key, _)| Meant::Inward(key))
        };
        let meant = spelling.map(Meant::Spelling).or_else(outward).or_else(inward);
        let known = schema.properties.keys().take(MOST_LISTED).copied().collect();
        self.report(at, field.value, Problem::Unknown { name, known, meant });
    }

    fn check(
        &mut self,
        check: &'s Check<'a>,
        value: Node<'a>,
        scalar: Option<Scalar<'_>>,
        part: Part<'s, 'a>,
        at: &Trail<'_>,
    ) {
        let fitting = |branches: &'s [Schema<'a>]| {
            let results =
                branches.iter().map(|branch| Walk::default().run(value, part.branch(branch), at));
            results.filter(Vec::is_empty).count()
        };
        let problem = match (check, scalar) {
            (Check::Pattern(pattern), Some(Scalar::String(text))) => match pattern.matches(text) {
                Some(true) => return,
                Some(false) => Problem::Pattern(pattern.text),
                None => Problem::Unjudged,
            },
            (Check::Format(name, format), Some(Scalar::String(text))) if !format.accepts(text) => {
                Problem::Format(name)
            }
            (&Check::Range(bound), Some(scalar)) if !is_within(scalar, bound) => {
                Problem::Range(bound)
            }
            (&Check::MultipleOf(factor), Some(scalar)) if !is_multiple(scalar, factor) => {
                Problem::MultipleOf(factor)
            }
            (&Check::Size(of, bound), _) => {
                let size = match (of, scalar) {
                    (Type::String, Some(Scalar::String(text))) => text.chars().count(),
                    (Type::Array, None) if value.is_seq() => value.items().count(),
                    (Type::Object, None) if value.is_map() => {
                        fields(value, part.defaults, |_, _| {}).len()
                    }
                    _ => return,
                };
                if bound.allows(size as f64) {
                    return;
                }
                Problem::Size(of, bound)
            }
            (Check::Distinct(keys), None) => return self.distinct(value, keys, part, at),
            (Check::AllOf(branches), _) => {
                return branches.iter().for_each(|each| self.value(value, part.branch(each), at));
            }
            // These compare the value as a whole, which a placeholder inside it leaves open.
            (Check::Enum(..) | Check::AnyOf(_) | Check::OneOf(_) | Check::Not(_), None)
                if placeholder::is_in(value) =>
            {
                Problem::Unjudged
            }
            (Check::Enum(_, texts), Some(Scalar::String(text)))
                if texts.binary_search(&text).is_ok() =>
            {
                return;
            }
            (&Check::Enum(choices, _), _) if !is_among(value, scalar, choices, part) => {
                Problem::Choice(choices)
            }
            (Check::AnyOf(branches), _) if fitting(branches) == 0 => {
                Problem::Alternatives { fitting: 0 }
            }
            (Check::OneOf(branches), _) => match fitting(branches) {
                1 => return,
                fitting => Problem::Alternatives { fitting },
            },
            (Check::Not(branch), _) if fitting(std::slice::from_ref(branch)) == 1 => {
                Problem::Excluded
            }
            _ => return,
        };
        self.report(at, value, problem);
    }

    fn distinct(&mut self, list: Node<'a>, keys: &[&str], part: Part<'s, 'a>, at: &Trail<'_>) {
        let each = part.defaults.and_then(|schema| schema.items.as_deref());
        let mut seen = HashSet::default();
        for (index, item) in list.items().enumerate() {
            let identity: Value = match keys {
                [] => stored(kept(item, each).unwrap_or(item), each),
                _ => {
                    let fields = fields(item, each, |_, _| {});
                    let key = |name: &&str| fields.iter().find(|field| field.name == *name);
                    keys.iter().map(|name| key(name).map(|key| stored(key.value, None))).collect()
                }
            };
            if !seen.insert(identity) {
                self.report(&at.index(index), item, Problem::Repeated);
            }
        }
    }
}

fn is_multiline(scalar: Option<Scalar<'_>>) -> bool {
    matches!(scalar, Some(Scalar::String(text)) if text.ends_with('\n'))
}

/// A filled-in default is typed anew. Flux drops the quotes around a placeholder and a setter keeps
/// them, so a quoted one may be either.
fn retyped<'t>(filled: &'t str, written: Node<'_>, schema: &Schema<'_>) -> Scalar<'t> {
    let unquoted = |quote| filled.strip_prefix(quote)?.strip_suffix(quote);
    match unquoted('"').or_else(|| unquoted('\'')) {
        Some(text) => Scalar::String(text),
        None if !written.is_plain() && schema.is_of(Type::String) => Scalar::String(filled),
        None => Scalar::from_plain(filled),
    }
}

fn describes(schema: &Schema<'_>, name: &str, depth: usize) -> bool {
    let schema = schema.items.as_deref().unwrap_or(schema);
    let mut below = schema.properties.values().take(16);
    schema.properties.contains_key(name)
        || (depth > 1 && below.any(|inner| describes(inner, name, depth - 1)))
}

/// The API server cuts the limit to a whole number when the value is one.
fn limit_for(value: f64, limit: f64) -> f64 {
    if value.fract() == 0.0 { limit.trunc() } else { limit }
}

fn is_within(value: Scalar<'_>, bound: Bound) -> bool {
    number(value)
        .is_none_or(|value| Bound { limit: limit_for(value, bound.limit), ..bound }.allows(value))
}

fn is_multiple(value: Scalar<'_>, factor: f64) -> bool {
    number(value).is_none_or(|value| {
        let times = value / limit_for(value, factor);
        !times.is_finite() || (times - times.round()).abs() <= times.abs() * 1e-9
    })
}

fn is_among<'a>(
    value: Node<'a>,
    scalar: Option<Scalar<'_>>,
    choices: Node<'a>,
    part: Part<'_, 'a>,
) -> bool {
    let Some(scalar) = scalar else {
        let value = stored(value, part.defaults);
        return choices.items().any(|choice| stored(choice, None) == value);
    };
    // The API server converts a number to each choice's type, and finds null in no list.
    let is_same = |choice: Scalar<'_>| match number(choice).zip(number(scalar)) {
        Some((choice, value)) => choice == limit_for(choice, value),
        None => choice == scalar && scalar != Scalar::Null,
    };
    choices.items().any(|choice| choice.scalar().is_some_and(is_same) || placeholder::is_in(choice))
}
