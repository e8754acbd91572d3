//! A legacy schema, or one that keeps unknown fields, lets a misspelt parameter through.

use foldhash::{HashMap, HashSet};

use crate::engine::Root;
use crate::finding::Findings;
use crate::gatekeeper::{Class, Template};
use crate::near_miss::NearMisses;
use crate::rules::Context;
use crate::schema::Problem;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let mut reported = HashSet::default();
    let mut warn = |ix, field: Path, meant: &str| {
        let is_read = |name| {
            let reads = cx
                .code()
                .reads_for(&cx.graph, ix)
                .into_iter()
                .flat_map(|reads| reads.under(Root::Parameters));
            reads.flat_map(|read| read.steps.last()).any(|step| step.key() == Some(name))
        };
        if !field.last_key().is_some_and(is_read) && reported.insert((ix, field.to_string())) {
            let message = format!("{field} is accepted, but the template does not know it");
            out.warning((ix, field), message, format!("write {meant:?}")).related =
                cx.graph.template_of(ix);
        }
    };
    for breach in &cx.conformance().breaches {
        if let Problem::Misspelt(meant) = breach.violation.problem {
            warn(breach.object, breach.violation.at.clone(), meant);
        }
    }
    // Where the schema is silent, the code still says which parameters there are.
    let mut known = HashMap::default();
    for (ix, constraint) in cx.graph.of_class(Class::Constraint) {
        let parts = (
            cx.graph.template_of(ix),
            cx.code().reads_for(&cx.graph, ix),
            constraint.node.dig(&["spec", "parameters"]),
        );
        let (Some(template), Some(reads), Some(given)) = parts else { continue };
        let (schema, read) = known.entry(template).or_insert_with(|| {
            let names: HashSet<_> = reads
                .under(Root::Parameters)
                .filter_map(|read| read.steps.first()?.key())
                .collect();
            (Template(&cx.package[template]).parameters(), NearMisses::new(names))
        });
        let Some(schema) = schema.as_ref().filter(|schema| schema.is_open()) else { continue };
        for name in given.entries().into_iter().filter_map(|(key, _)| key.text()) {
            if let Some(meant) = read.closest(name, |meant| given.get(meant).is_none())
                && schema.field(name).is_none()
            {
                warn(ix, Path::of(&["spec", "parameters"]).key(name.to_owned()), meant);
            }
        }
    }
}
