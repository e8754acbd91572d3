//! Points each gator suite at the new place of its template and constraint.

use crate::finding::Findings;
use crate::gatekeeper::suite;
use crate::graph::Role;
use crate::krm::{Change, Visibility};
use crate::layout::Site;
use crate::yaml::Edit;

pub fn follow(cx: &Site<'_, '_>, out: &mut Findings) -> Vec<Change> {
    let mut changes = Vec::new();
    for (ix, object) in cx.package.objects() {
        for reference in suite::references(object) {
            let mut in_file = cx.package.objects_in(&reference.file).iter();
            let policy = in_file.find(|&&policy| {
                reference.policy.is_some() && cx.graph.class(policy) == reference.policy
            });
            let Some((file, folder)) =
                policy.and_then(|policy| cx.layout.moves.get(policy)).zip(object.folder())
            else {
                continue;
            };
            let path = file.seen_from(&folder);
            if cx.graph.role(ix) == Role::Suite {
                changes.push(Change::Edit(ix, Edit::set(reference.field, path)));
            } else {
                let is_excluded = cx.package.source_of(ix).visibility == Visibility::Excluded;
                let hider = if is_excluded { "exclude" } else { ".krmignore" };
                let message = format!(
                    "{} moves, and {hider} keeps gatefold from updating this suite",
                    reference.file
                );
                out.warning((ix, reference.field), message, format!("change the path to {path}"));
            }
        }
    }
    changes
}
