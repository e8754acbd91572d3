//! A placeholder `caBundle` fights with whatever injects the real one.

use crate::finding::Findings;
use crate::rules::{Context, remove_value};
use crate::yaml::Pattern;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.deployed() {
        let pattern = match object.group() {
            "admissionregistration.k8s.io" => "webhooks.[].clientConfig.caBundle",
            "apiextensions.k8s.io" => "spec.conversion.webhook.clientConfig.caBundle",
            "apiregistration.k8s.io" => "spec.caBundle",
            _ => continue,
        };
        for (field, bundle) in Pattern(pattern).find(object.node) {
            // "Cg==" is one line break.
            if bundle.is_null()
                || bundle.text().is_some_and(|text| matches!(text.trim(), "" | "Cg=="))
            {
                remove_value(
                    out,
                    ix,
                    field,
                    bundle,
                    "it is a placeholder for an injected certificate",
                );
            }
        }
    }
}
