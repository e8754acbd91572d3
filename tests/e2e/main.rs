//! gatefold with the real kpt, kustomize, podman, Lua, kubectl and API server. A missing tool is a
//! failure. `.ci/run` installs them, builds the image and runs this.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod argocd;
mod deploy;
mod flux;
mod git;
mod image;
mod kpt;
mod kustomize;
mod rego;
mod schema;
mod server;
mod yaml;
