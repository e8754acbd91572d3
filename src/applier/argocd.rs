//! Argo CD builds a root kustomization. Without one it sends every object, local-config or not.

use super::{Applier, Delivery, Listing, Ordering, Pruning};
use crate::finding::RuleId;
use crate::krm::argocd;

pub static ARGOCD: Applier = Applier {
    title: "an Argo CD directory application",
    is_evident: |package| package.objects.iter().any(|object| argocd::is_annotated(object)),
    sends: |object| !object.listing.is_kept_by_user || object.is_built(),
    extensions: &["json", "yaml", "yml"],
    how_to_hide: "exclude the file in the Application's source.directory, or list the others in a kustomization.yaml",
    needs_bare_stages: false,
    selects_clusters: false,
    ordering: Ordering::SyncWaves,
    pruning: Pruning::ByController,
    delivery: Delivery::Controller(&super::controller::ArgoCd),
    reminders,
    own_rules: &[
        RuleId::ArgocdHook,
        RuleId::ArgocdOrder,
        RuleId::ArgocdPrune,
        RuleId::ArgocdServerSide,
    ],
    splits_by_default: false,
    normalizes_by_default: true,
};

fn reminders(listing: &Listing) -> Vec<&'static str> {
    let mut reminders = vec![
        "Argo CD must have the health check of examples/argocd: without it, broken Rego shows as Healthy, and retries are no substitute",
        "give the Application both PruneLast=true and PrunePropagationPolicy=background, and never the first alone",
        "under ServerSideApply or ServerSideDiff, add a schema field one commit before its parameter",
    ];
    if listing.has_folders && !listing.is_kept_by_user {
        reminders.push("set source.directory.recurse in the Application, or it skips the folders of this package");
    }
    reminders
}
