//! kpt merges an upstream's changes by path. After a split it finds no file to merge them into, and
//! moves the lock all the same.

use crate::finding::Findings;
use crate::krm::kptfile;
use crate::layout::upstream::{self, Followed, SplitState};
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for Followed { kptfile, commit, state, .. } in upstream::followed(&cx.graph, &cx.layout) {
        let place = (kptfile, Path::of(&kptfile::LOCKED_COMMIT));
        match state {
            SplitState::SplitAt(recorded) if recorded != commit => {
                let message = format!(
                    "the upstream's changes were dropped: `kpt pkg update` moved this lock, but the objects are still from {recorded}"
                );
                out.error(place, message, "run `gatefold update`, which recovers them");
            }
            // It is its source that gets updated.
            _ if cx.package.input.is_output => {}
            SplitState::SplitAt(_) => {}
            SplitState::Splitting => {
                let message = "this package follows an upstream, and once it is split `kpt pkg update` drops that upstream's changes";
                out.warning(
                    place,
                    message,
                    "use `gatefold update` from now on; pre/Kptfile records this commit",
                );
            }
            SplitState::Unrecorded => {
                let message = "this split package follows an upstream, with no record of the commit that it was split at; if `kpt pkg update` has run since, its changes were dropped";
                let help = "if it has, set this commit back to what it was at the split; then run `gatefold update`, which records it";
                out.warning(place, message, help);
            }
        }
    }
}
