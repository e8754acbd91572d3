//! An old constraint under a new template. The CRD prunes it by the new schema at once, and the new
//! code reads what is left.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::check::Check;
use super::moment::{End, Moment};
use super::risk::{Cause, Risk};
use crate::change::compatibility::{Harm, harms, unread};
use crate::change::revision::Declared;
use crate::change::spec::{code_of, has_cel, mentions};
use crate::engine::{Reads, Root, Step};
use crate::finding::listing;
use crate::gatekeeper::Template;
use crate::live::{self, LiveId, same};
use crate::yaml::Path;

/// What would befall a constraint, in words that follow "would".
struct Misfit {
    how: Vec<String>,
    /// The parameter that it is about.
    name: Option<String>,
    is_by_engine: bool,
}

pub fn risks(moment: &Moment<'_>) -> Vec<Risk> {
    let mut by_template = IndexMap::<_, Vec<_>>::new();
    for check in moment.checks.values() {
        let (old, next) = (moment.old.checks.get(check.id), moment.new.revision.get(check.id));
        let written_for = old.filter(|it| it.has_spec_of(check)).and_then(|it| it.template);
        let Some((old, new)) = written_for.zip(check.template) else { continue };
        let is_as_wanted = next.is_some_and(|it| same(it.spec(), check.constraint.spec()));
        if !is_as_wanted && !same(old.spec(), new.spec()) {
            let found = misfit(check, [old, new], next.map(|it| &it.spec()["parameters"]));
            let all = found.map(|found| (check.id.clone(), found));
            by_template.entry(LiveId::template(&check.id.kind.kind)).or_default().extend(all);
        }
    }
    by_template.retain(|_, all| !all.is_empty());
    by_template.iter().map(|(template, all)| risk(template, all, moment)).collect()
}

/// The constraints that stay as they are, under a template that no longer reads them as it did.
pub fn lasting([old, new]: &[End<'_>; 2]) -> Vec<Risk> {
    let risks = new.checks.values().filter_map(|check| {
        let before = old.checks.get(check.id).filter(|it| it.has_spec_of(check))?.template?;
        let after = check.template.filter(|it| !same(it.spec(), before.spec()))?;
        let constraint = &check.constraint.object;
        let mut all = harms(&before.object, &after.object, constraint)?.into_iter();
        let was_read =
            |harm: &Harm| harm.field().last_key().is_none_or(|key| mentions(&before.object, key));
        let (how, field, is_by_engine) = match all.find(was_read) {
            Some(harm) => (harm.to_string(), harm.field().clone(), false),
            None => {
                let reads = [before.reads()?, after.reads()?];
                let name =
                    lacking(&constraint["spec"]["parameters"], [before, after], reads, None)?;
                (lack_of(&name), Path::of(&["spec", "parameters"]), true)
            }
        };
        let text =
            format!("{} stays as it is, and under the new template it would {how}", check.id);
        let risk =
            Risk::new(Cause::Stranded, check.id, vec![LiveId::template(&check.id.kind.kind)], text);
        Some(Risk { is_by_engine, ..risk.at(field) })
    });
    risks.collect()
}

fn lack_of(name: &str) -> String {
    format!("lack spec.parameters.{name}, which the new code needs")
}

fn risk(template: &LiveId, all: &[(LiveId, Misfit)], moment: &Moment<'_>) -> Risk {
    let how: IndexSet<_> = all.iter().flat_map(|(_, it)| &it.how).collect();
    let constraints: Vec<_> = all.iter().map(|(id, _)| id.clone()).collect();
    let text = format!(
        "the new template arrives first, and until {} synced too, {} would {}",
        if all.len() == 1 { "its constraint is" } else { "its constraints are" },
        listing(&constraints, "and"),
        listing(how, "and"),
    );
    let properties = |end: &End<'_>| {
        let schema =
            end.revision.get(template).map(|it| live::at(&it.object, &Template::SCHEMA_FIELD));
        let keys = schema.and_then(|it| it["properties"].as_object()).into_iter().flatten();
        keys.map(|(key, _)| key.clone()).collect::<Vec<_>>()
    };
    let [old, new] = [moment.old, moment.new].map(properties);
    // A parameter that is gone has no line, but the one in its place has.
    let named = all.iter().filter_map(|(_, it)| it.name.as_ref()).find(|name| new.contains(name));
    let field = Path::of(&Template::SCHEMA_FIELD).key("properties");
    let line = named.or(new.iter().find(|name| !old.contains(name)));
    let risk = Risk::new(Cause::Misfit, template, constraints, text);
    Risk {
        is_by_engine: all.iter().all(|(_, it)| it.is_by_engine),
        ..risk.at(line.map_or(field.clone(), |name| field.key(name.clone())))
    }
}

/// `next` is what the parameters will be, unless the constraint goes.
fn misfit(check: &Check<'_>, [old, new]: [&Declared; 2], next: Option<&Value>) -> Option<Misfit> {
    let constraint = &check.constraint.object;
    let harms = harms(&old.object, &new.object, constraint).unwrap_or_default();
    if let Some(first) = harms.first() {
        let how = harms.iter().map(Harm::to_string).collect();
        return Some(Misfit { how, name: parameter_of(first.field()), is_by_engine: false });
    }
    let given = &constraint["spec"]["parameters"];
    if same(&old.spec()["targets"], &new.spec()["targets"])
        || next.is_some_and(|next| has_every_field_of(given, next))
    {
        return None;
    }
    let reads = [old.reads()?, new.reads()?];
    let by_engine = |how, name| Some(Misfit { how: vec![how], name, is_by_engine: true });
    let unread = unread(constraint, reads);
    if !unread.is_empty() {
        return by_engine(
            format!("have {}, which the new code does not read", listing(unread, "and")),
            None,
        );
    }
    let name = lacking(given, [old, new], reads, next)?;
    by_engine(lack_of(&name), Some(name))
}

fn parameter_of(field: &Path) -> Option<String> {
    let pointer = field.to_pointer();
    Some(pointer.split('/').nth(3)?.replace("~1", "/").replace("~0", "~"))
}

fn has_every_field_of(given: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => fields.iter().all(|(key, inner)| {
            inner.is_null() || (!given[key].is_null() && has_every_field_of(&given[key], inner))
        }),
        Value::Array(items) => items
            .iter()
            .filter(|item| item.is_object())
            .all(|item| live::items(given).iter().any(|other| has_every_field_of(other, item))),
        _ => true,
    }
}

/// A parameter without which the new code finds less than the old did, or fails.
fn lacking(
    given: &Value,
    templates: [&Declared; 2],
    reads: [&Reads; 2],
    next: Option<&Value>,
) -> Option<String> {
    let is_unset = |name: &str, template: &Declared| {
        let schema = live::at(&template.object, &Template::SCHEMA_FIELD);
        given[name].is_null() && schema["properties"][name]["default"].is_null()
    };
    let is_awaited =
        |name: &&str| is_unset(name, templates[1]) && next.is_none_or(|it| !it[*name].is_null());
    if has_cel(&templates[1].object) {
        // CEL fails on a field that is missing, and Gatekeeper then denies.
        let is_guarded = |name: &str| {
            let guards = [
                format!("has(variables.params.{name})"),
                format!(".?{name}"),
                format!("{name}\" in"),
                format!("{name}' in"),
            ];
            code_of(&templates[1].object)
                .any(|code| guards.iter().any(|guard| code.contains(guard)))
        };
        let names = |reads: &'_ Reads| -> Vec<String> {
            let first = reads
                .under(Root::Parameters)
                .filter_map(|read| read.steps.first().and_then(Step::key));
            first.map(str::to_owned).collect()
        };
        let [before, after] = reads.map(names);
        return after
            .into_iter()
            .find(|name| is_awaited(&&**name) && !before.contains(name) && !is_guarded(name));
    }
    let [was_open, is_open] = [0, 1].map(|at| {
        let ways = reads[at].ways.iter();
        ways.filter(|way| !way.parameters.iter().any(|name| is_unset(name, templates[at]))).count()
    });
    // Rules also get fewer by being merged, so it takes one more sign.
    let is_less = is_open < was_open && (is_open == 0 || next.is_some());
    let mut needed = reads[1].ways.iter().flat_map(|way| &way.parameters).map(String::as_str);
    needed.find(is_awaited).filter(|_| is_less).map(str::to_owned)
}
