//! The part of `absent-input` that goes by the schemas of the kinds that a template is used for.

use std::rc::Rc;

use foldhash::HashSet;

use crate::engine::{KindTest, Manner, Read, Reads, Root, Step};
use crate::finding::{Findings, listing};
use crate::gatekeeper::workload::Workload;
use crate::krm::ObjectIx;
use crate::policy::kinds::{KnownKind, Reached, reach, spelt};
use crate::rules::Context;
use crate::rules::wording::{at_spot, instead_of};
use crate::schema::Schema;

type Matched<'a> = [Option<Rc<KnownKind<'a>>>];

pub fn check(cx: &Context<'_>, template: ObjectIx, reads: &Reads, out: &mut Findings) {
    let users = cx.users_of(template);
    let matched = cx.kinds.matched_by(&cx.graph, users);
    let is_in =
        |kind: &KnownKind<'_>, read: &Read| !matches!(kind.reach(&read.steps), Reached::Absent(..));
    let is_met = |read: &Read| matched.iter().flatten().any(|kind| is_in(kind, read));
    let of_spec = reads.under(Root::Object).filter(|it| is_of_spec(it));
    // Otherwise the code may also serve kinds that these constraints leave out.
    let is_misapplied = !of_spec.clone().any(is_met)
        && !matched
            .iter()
            .flatten()
            .any(|it| Workload::of(it.name).is_some() && of_spec.clone().any(is_of_a_workload));
    let any_kind = Schema::of_any_kind();
    let mut reported = HashSet::default();
    for read in
        reads.under(Root::Object).filter(|it| it.manner != Manner::Computed && !it.is_in_lib)
    {
        let Some(Step::Key(name)) = read.steps.last() else { continue };
        if is_met(read) || reported.contains(name) {
            continue;
        }
        // A function may be given several things, of which only some have the field.
        let twins = || {
            reads
                .under(Root::Object)
                .filter(|it| it.at == read.at && it.steps.last() == read.steps.last())
        };
        let is_elsewhere =
            || cx.kinds.built_in(&cx.graph).any(|kind| twins().any(|it| kind.has(&it.steps)));
        let found = match (reach(&any_kind, &read.steps), meant_for(cx, read, &matched)) {
            (Reached::Field(_), _) => None,
            (Reached::Absent(at, holder), _) => (at + 1 == read.steps.len())
                .then(|| ("object".to_owned(), instead_of(name, holder))),
            (_, Some(kinds)) => {
                let is_sure = is_misapplied || matches!(read.kinds, KindTest::OneOf(_));
                absence(&kinds, read, name)
                    .filter(|_| !twins().any(is_met) && (is_sure || !is_elsewhere()))
            }
            (_, None) => misspelling(cx, read, name).filter(|_| !is_elsewhere()),
        };
        if let Some((who, help)) = found {
            reported.insert(name);
            let message = format!("{} is never set: no {who} has it", spelt(&read.steps));
            at_spot(out.warning((template, read.at.field.clone()), message, help), &read.at)
                .related = users.first().copied();
        }
    }
}

fn is_of_spec(read: &Read) -> bool {
    read.steps.len() == 2 && read.steps[0].key() == Some("spec") && read.steps[1].key().is_some()
}

/// `wrong-workload` speaks of those.
fn is_of_a_workload(read: &Read) -> bool {
    read.steps[1].key().and_then(Workload::with_field).is_some()
}

/// The kinds on which this read runs. `None` unless each is known.
pub(super) fn meant_for<'a>(
    cx: &Context<'a>,
    read: &Read,
    matched: &Matched<'a>,
) -> Option<Vec<Rc<KnownKind<'a>>>> {
    let kinds = match &read.kinds {
        KindTest::None => matched.iter().cloned().collect(),
        KindTest::OneOf(names) => {
            let named = |name: &String| {
                let mut all = matched
                    .iter()
                    .flatten()
                    .cloned()
                    .chain(cx.kinds.named(&cx.graph, name).filter(|_| matched.is_empty()));
                all.find(|it| it.name.kind == name)
            };
            names.iter().map(named).collect()
        }
        KindTest::Other => None,
    };
    kinds.filter(|all: &Vec<_>| !all.is_empty())
}

/// Who lacks the field, and what to do, if the path holds up to it in one kind and goes on in none.
fn absence(kinds: &[Rc<KnownKind<'_>>], read: &Read, name: &str) -> Option<(String, String)> {
    let mut help = None;
    for kind in kinds {
        let Reached::Absent(at, holder) = kind.reach(&read.steps) else { return None };
        help = help.or_else(|| (at + 1 == read.steps.len()).then(|| instead_of(name, holder)));
    }
    Some((listing(kinds.iter().map(|it| it.name.kind), "or"), help?))
}

/// Where the kinds are not known, it may be a custom one's field. So it takes a name that is nearly
/// that of a built-in kind's, and either a path that is deep enough or a slip of case alone.
fn misspelling(cx: &Context<'_>, read: &Read, name: &str) -> Option<(String, String)> {
    cx.kinds.built_in(&cx.graph).find_map(|kind| {
        let Reached::Absent(at, holder) = kind.reach(&read.steps) else { return None };
        let meant = holder.nearest_property(name).filter(|_| at + 1 == read.steps.len())?;
        (at >= 3 || meant.eq_ignore_ascii_case(name))
            .then(|| ("built-in kind".to_owned(), format!("write {meant}")))
    })
}
