//! Spreads evaluation over the cores.

use std::sync::LazyLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::engine::contain::STACK_BYTES;

/// Keeps the order. Where no thread can be started, it works on this one.
pub fn on_all_cores<I: Sync, T: Send>(
    inputs: &[I],
    work: impl Fn(&I) -> T + Send + Sync,
) -> Vec<T> {
    static POOL: LazyLock<Option<ThreadPool>> =
        LazyLock::new(|| ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().ok());
    match (!inputs.is_empty()).then(|| POOL.as_ref()).flatten() {
        Some(pool) => pool.install(|| inputs.par_iter().map(work).collect()),
        None => inputs.iter().map(work).collect(),
    }
}
