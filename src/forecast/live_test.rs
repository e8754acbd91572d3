//! Manifests, judged by a cluster's policy with its Namespaces and its synced data.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::inventory;
use super::overlay::Overlay;
use super::policies::{LivePolicy, Reading};
use crate::change::effect::{Gap, Gaps, Parsed, Side};
use crate::cluster::{Cause, Event, Session};
use crate::deploy::Failure;
use crate::engine::judge::Venue;
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::known_resource;
use crate::graph::Graph;
use crate::krm::complete::Settings;
use crate::testing::{Manifests, Packages};

pub struct LiveTest<'t, 'a> {
    pub packages: &'t Packages<'a>,
    pub overlay: Overlay,
    pub manifests: &'t [Graph<'a>],
    /// For the objects that name none. Without it, they go where kubectl would send them.
    pub namespace: Option<&'t str>,
    pub engine: Engine,
}

/// `judge` is also given what could not be read.
pub async fn with_live_policy<T>(
    session: &Session<'_>,
    test: &LiveTest<'_, '_>,
    judge: impl FnOnce(Manifests<'_>, &[Gap]) -> T,
) -> Result<T, Failure> {
    let (overlay, mut gaps) = (&test.overlay, Gaps::default());
    let live = LivePolicy::read(session, Reading::ForRequests, &mut gaps).await?;
    let parsed = Parsed::new([live.after(&overlay.changes)], &mut gaps);
    let [objects] = parsed.objects();
    let mut sides = [overlay.side(session, &live, &objects, (Venue::Live, test.engine)).await];
    inventory::load(session, &[], &mut sides, &mut gaps).await?;
    let [Side { objects, mut policies, mut surroundings, .. }] = sides;
    if policies.exemptions.webhooks.is_empty() {
        session.tell(Event::Unconfirmed(
            "that the cluster asks Gatekeeper: no webhook of its own was found, so that of a default install is assumed",
        ));
    }

    let kinds = test.manifests.iter().flat_map(|graph| graph.package.objects());
    let kinds: HashSet<_> = kinds.map(|(_, object)| object.group_kind).collect();
    let settings: BTreeSet<_> = kinds.iter().flat_map(|it| Settings::kinds_for(it.kind)).collect();
    for kind in settings {
        match session.list_all(kind).await {
            Ok(all) => all.iter().for_each(|setting| surroundings.add_setting(setting)),
            Err(error) if error.cause == Cause::Forbidden => session.tell(Event::Unconfirmed(&format!(
                "what a {} adds to the objects: you may not list that kind, so it is taken to add nothing",
                kind.kind
            ))),
            Err(error) => return Err(error.into()),
        }
    }
    for kind in kinds.into_iter().filter(|kind| known_resource(*kind).is_none()) {
        let served = session.any_version(kind.group, kind.kind).await?;
        policies.cluster_kinds.extend(served.filter(|it| !it.is_namespaced).map(|_| kind));
    }
    let own = test.packages.objects.iter().map(|&(object, source)| (object, Some(source)));
    let around = own.chain(objects.into_iter().map(|object| (object, None))).collect();
    let namespace = test.namespace.unwrap_or(session.namespace);
    let manifests = Manifests::judged_by(policies, surroundings, around, test.manifests, namespace);
    Ok(judge(manifests, &gaps.into_list()))
}
