//! Each of Gatekeeper's kinds is served in one group, and only in some versions.

use crate::finding::Findings;
use crate::gatekeeper::{self, CONSTRAINTS};
use crate::near_miss::NearMisses;
use crate::policy::served_versions;
use crate::rules::Context;
use crate::schema::placeholder::fill;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let kinds = NearMisses::new(gatekeeper::RESOURCES.iter().map(|known| known.group_kind.kind));
    let mut served = foldhash::HashMap::default();
    for (ix, object) in
        cx.graph.deployed().filter(|(_, object)| object.group().ends_with("gatekeeper.sh"))
    {
        let (kind, version) = (object.kind(), object.version());
        let is_constraint =
            object.group() == CONSTRAINTS && object.kind() != gatekeeper::TEMPLATE.kind;
        if is_constraint || cx.graph.template(kind).is_some() {
            continue;
        }
        let versions = served
            .entry(object.group_kind)
            .or_insert_with(|| served_versions(&cx.graph, object.group_kind));
        if versions.contains(&version)
            || fill(object.api_version).is_none_or(|filled| filled != object.api_version)
        {
            continue;
        }
        let meant = kinds.closest(kind, |_| true);
        let meant = gatekeeper::RESOURCES
            .iter()
            .map(|known| known.group_kind)
            .find(|known| Some(known.kind) == meant);
        let (field, help) = match (versions.first(), meant) {
            (Some(version), _) => {
                ("apiVersion", format!("write `apiVersion: {}/{version}`", object.group()))
            }
            (None, Some(meant)) if meant.kind != kind => {
                ("kind", format!("write `kind: {}`", meant.kind))
            }
            (None, Some(meant)) => {
                let version =
                    served_versions(&cx.graph, meant).first().copied().unwrap_or_default();
                ("apiVersion", format!("write `apiVersion: {}/{version}`", meant.group))
            }
            // A newer Gatekeeper may have more kinds.
            (None, None) => continue,
        };
        let message = format!("Gatekeeper does not serve {kind} as {:?}", object.api_version);
        out.error((ix, Path::of(&[field])), message, help);
    }
}
