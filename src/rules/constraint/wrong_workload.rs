//! Code written for a Pod finds no containers in a Deployment, and so lets it through.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use crate::engine::{KindTest, Reads, Root, Step};
use crate::finding::{Findings, listing};
use crate::gatekeeper::location::Location;
use crate::gatekeeper::workload::Workload;
use crate::gatekeeper::{self, Class, Gvk};
use crate::krm::GroupKind;
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    constraints(cx, out);
    for (ix, mutator) in cx.graph.of_class(Class::Mutator) {
        let field = ["spec", "location"];
        let location = mutator.node.text_at(&field).and_then(|text| text.parse::<Location>().ok());
        let name = location
            .as_ref()
            .filter(|each| each.field(0) == Some("spec"))
            .and_then(|each| each.field(1));
        let Some((name, written_for)) = name.zip(name.and_then(Workload::with_field)) else {
            continue;
        };
        let is_other = |gvk: &Gvk<'_>| {
            Workload::of(gvk.group_kind()).is_some_and(|workload| workload != written_for)
        };
        let missed: IndexSet<_> =
            Gvk::applied_by(mutator.node).filter(is_other).map(|gvk| gvk.kind).collect();
        if !missed.is_empty() {
            let message =
                format!("this mutator changes spec.{name}, which no {} has", listing(missed, "or"));
            out.warning(
                (ix, Path::of(&field)),
                message,
                "apply it only to the kinds that have this field; Pod is usually enough",
            );
        }
    }
}

fn constraints(cx: &Context<'_>, out: &mut Findings) {
    let expansions =
        cx.graph.of_class(Class::Expansion).flat_map(|(_, object)| Gvk::applied_by(object.node));
    let expanded: HashSet<_> = expansions.map(|gvk| gvk.kind).collect();
    let mut by_template = HashMap::default();
    for (ix, constraint) in cx.graph.of_class(Class::Constraint) {
        let read = || spec_fields(cx.code().reads_for(&cx.graph, ix)?);
        let Some(fields) = by_template.entry(cx.graph.template_of(ix)).or_insert_with(read) else {
            continue;
        };
        let mut workloads = Vec::new();
        for selector in gatekeeper::match_kinds(constraint.node) {
            let pairs = selector
                .groups_or_star()
                .iter()
                .flat_map(|group| selector.kinds.iter().map(|kind| GroupKind { group, kind }));
            workloads.extend(pairs.filter_map(|pair| Some((pair.kind, Workload::of(pair)?))));
        }
        let has_pod = workloads.iter().any(|(_, workload)| *workload == Workload::Pod);
        let is_covered = |&(kind, workload): &(&str, Workload)| {
            fields.iter().any(|field| field.1 == workload) || (has_pod && expanded.contains(kind))
        };
        let missed: IndexSet<_> =
            workloads.iter().filter(|each| !is_covered(each)).map(|each| each.0).collect();
        let Some((field, written_for)) = fields.first().filter(|_| !missed.is_empty()) else {
            continue;
        };
        let message =
            format!("the template reads spec.{field}, which no {} has", listing(missed, "or"));
        let help = match written_for {
            Workload::Pod => {
                "match Pod, and add an ExpansionTemplate to judge a workload by its Pod; or make the code read its pod template"
            }
            _ => {
                "match only the kinds that the code is written for, or make it read each kind's own fields"
            }
        };
        out.warning((ix, Path::of(&["spec", "match", "kinds"])), message, help).related =
            cx.graph.template_of(ix);
    }
}

/// The fields of `spec` that the code reads of any kind, if each of them is one sort of workload's alone.
fn spec_fields(reads: &Reads) -> Option<IndexSet<(&str, Workload)>> {
    let for_all = reads.under(Root::Object).filter(|read| read.kinds == KindTest::None);
    let fields = for_all.filter_map(|read| match &read.steps[..] {
        [Step::Any, ..] => Some(None),
        [Step::Key(first), second, ..] if first == "spec" => Some(second.key()),
        _ => None,
    });
    let fields = fields.map(|field| Some((field?, Workload::with_field(field?)?)));
    fields.collect::<Option<_>>().filter(|_| !reads_metadata_twice(reads))
}

/// Such code asks the same of a workload and of its Pod template, and so has a check for every kind.
fn reads_metadata_twice(reads: &Reads) -> bool {
    let paths = || reads.under(Root::Object).map(|read| &read.steps[..]);
    let is_own = |path: &&[Step]| {
        matches!(path, [first, second] if first.key() == Some("metadata")
            && matches!(second.key(), Some("annotations" | "labels")))
    };
    paths().filter(is_own).any(|own| paths().any(|it| it.len() > own.len() && it.ends_with(own)))
}
