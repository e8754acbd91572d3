//! gatefold with the real kpt, kustomize, podman, Lua, kubectl and API server. A missing tool is a
//! failure. `.ci/run` installs them, builds the image and runs this.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod argocd;
mod argocd_controller;
mod audit;
mod autopilot;
mod base;
mod cel;
mod ci_example;
mod completion;
mod connection;
mod controllers;
mod day_two;
mod deploy;
mod diff;
mod durability;
mod examples;
mod fleet;
mod flux;
mod git;
mod guide;
mod helm;
mod image;
mod kpt;
mod kubeconfigs;
mod kustomize;
mod leftovers;
mod library;
mod lint;
mod overlays;
mod plugin;
mod preflight;
mod proof;
mod publishing;
mod readiness;
mod rego;
mod released;
mod schema;
mod secrets;
mod server;
mod trial;
mod update;
mod versions;
mod yaml;
