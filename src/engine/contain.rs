//! Keeps an engine's own failure from ending the run.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

#[cfg(all(panic = "abort", not(fuzzing)))]
compile_error!("a panic in an engine must unwind, so that its code can be reported as unjudged");

/// Both engines recurse, with large frames. The limits on how deep code may nest fit this.
pub(super) const STACK_BYTES: usize = 16 << 20;

/// A panic's own words are left out, since they may quote the object.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("gatefold's own engine fails on it")]
pub(super) struct EngineFailure;

thread_local!(static IS_CONTAINED: Cell<bool> = const { Cell::new(false) });

/// Runs `work` on any thread with all the stack that it needs. What it has changed is not to be
/// used after a failure.
pub(super) fn contained<T>(work: impl FnOnce() -> T) -> Result<T, EngineFailure> {
    // The fuzzer is there to find these.
    if cfg!(fuzzing) {
        return Ok(work());
    }
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CONTAINED.get() {
                report(panic);
            }
        }));
    });
    let was_contained = IS_CONTAINED.replace(true);
    let with_room = || stacker::maybe_grow(STACK_BYTES / 4 * 3, STACK_BYTES, work);
    let result = panic::catch_unwind(AssertUnwindSafe(with_room));
    IS_CONTAINED.set(was_contained);
    result.map_err(|_| EngineFailure)
}
