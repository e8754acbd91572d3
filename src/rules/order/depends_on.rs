//! Links each constraint to its template, and drops the edges that would stop an apply.

use foldhash::HashSet;

use crate::applier::Ordering;
use crate::finding::Findings;
use crate::krm::annotations::{self, DEPENDS_ON};
use crate::krm::{ObjectIx, depends_on};
use crate::rules::Context;
use crate::yaml::Edit;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let is_read = cx.config.applier().ordering == Ordering::DependsOn;
    for (ix, object) in cx.graph.deployed() {
        let written = object.annotation_node(DEPENDS_ON);
        let template =
            cx.graph.template_of(ix).filter(|&template| is_read && !crosses(cx, ix, template));
        if written.map_or(template.is_none(), |written| written.text().is_none()) {
            continue;
        }
        let (mut entries, mut seen, mut actions) = (Vec::new(), HashSet::default(), Vec::new());
        for entry in cx.graph.declared_entries(ix) {
            match if seen.insert(entry) {
                why_drop(cx, ix, entry, out)
            } else {
                Some("it is repeated")
            } {
                Some(why) => actions.push(format!("drop {entry} ({why})")),
                None => entries.push(entry),
            }
        }
        let link = template.and_then(|template| depends_on::format(cx.graph.id(template)));
        if let Some(link) = link.as_deref().filter(|link| !seen.contains(link)) {
            actions.push(format!("add {link}"));
            entries.push(link);
        }
        if entries.is_empty() && actions.is_empty() && written.is_some() {
            actions.push("remove the empty annotation".to_owned());
        }
        if !actions.is_empty() {
            let field = annotations::path(DEPENDS_ON);
            let edit = if entries.is_empty() {
                Edit::remove_with_empty_parent(field.clone())
            } else {
                Edit::set(field.clone(), entries.join(","))
            };
            out.edit(ix, field, format!("in depends-on, {}", actions.join(", ")), [edit]);
        }
    }
}

fn crosses(cx: &Context<'_>, from: ObjectIx, to: ObjectIx) -> bool {
    cx.layout.is_per_stage && cx.graph.stage(from) > cx.graph.stage(to)
}

fn why_drop(
    cx: &Context<'_>,
    ix: ObjectIx,
    entry: &str,
    out: &mut Findings,
) -> Option<&'static str> {
    let is_absent = |target: &_| cx.graph.is_edge_to_absent_template(ix, *target);
    let Some(target) = depends_on::parse(entry).filter(is_absent) else {
        let target = cx.graph.target_of(entry)?;
        return crosses(cx, ix, target).then_some("the stages are applied apart");
    };
    // For the constraint's own template, `missing-template` has said so already.
    if !cx.config.is_external(target.name)
        && !target.name.eq_ignore_ascii_case(cx.package[ix].kind())
    {
        let message =
            format!("this constraint can no longer wait for {target}, which is not in the package");
        let help = "add that template, or list its kind in externalTemplates";
        out.warning((ix, annotations::path(DEPENDS_ON)), message, help);
    }
    Some("that template is not in the package")
}
