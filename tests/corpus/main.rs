//! gatefold on real packages from `../shared`, which is no part of this repository. `.ci/run` runs
//! this where that folder exists, with the same tools as the end-to-end suite.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod argocd;
mod changes;
mod check;
mod deploy;
mod render;
mod server;

use std::path::PathBuf;

fn shared(path: &str) -> PathBuf {
    let path = support::repository().join("../shared").join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

/// The name and the text of each file in a folder of the corpus.
fn texts(folder: &str) -> Vec<(String, String)> {
    let scratch = support::Scratch::new();
    scratch.copy_in(&shared(folder), ".");
    scratch.names(".").into_iter().map(|name| (name.clone(), scratch.read(&name))).collect()
}
