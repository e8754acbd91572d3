//! Tests through the real binary. They need nothing but Rust and a POSIX shell.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod appliers;
mod argocd_prune;
mod audit;
mod autopilot;
mod builds;
mod cases;
mod cel;
mod check;
mod ci;
mod completion;
mod connecting;
mod controllers;
mod depends_on;
mod deploy;
mod diff_base;
mod docs;
mod explain;
mod faults;
mod fleet;
mod flux_move;
mod flux_stages;
mod flux_substitution;
mod function;
mod join;
mod judging;
mod kpt_status;
mod layers;
mod limits;
mod lint;
mod lint_reach;
mod object_type;
mod oidc;
mod overlays;
mod plan;
mod properties;
mod released;
mod render;
mod replicas;
mod repository;
mod rules;
mod secrets;
mod self_denial;
mod split;
mod suites;
mod unsafe_change;
mod versions;
mod writes;
mod yaml;
