//! Of two objects with one identity, the one applied last silently wins.

use foldhash::HashMap;

use crate::finding::Findings;
use crate::krm::{ObjectIx, config_sync, helm};
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let place = |ix: ObjectIx| match (cx.package.source_of(ix), &cx.package[ix].file) {
        (source, _) if source.provenance.is_some() => format!("in {}", source.label),
        (_, Some(file)) => format!("in {file}"),
        (source, None) => {
            format!("on line {}", source.position(cx.package[ix].node.range().start).line)
        }
    };
    // Helm runs a hook apart from the release. kpt knows nothing of that.
    let is_apart = |it| helm::is_hook(it) && cx.graph.inventories().next().is_none();
    let meet = |a: ObjectIx, b: ObjectIx| {
        let [a, b] = [a, b].map(|ix| &cx.package[ix]);
        !is_apart(a)
            && !is_apart(b)
            && (!cx.config.applier().selects_clusters || config_sync::surely_meet(a, b))
    };
    // For the first object of each identity, the later ones that are for other clusters.
    let mut variants = HashMap::<_, Vec<_>>::default();
    for (ix, _) in cx.graph.deployed() {
        let Some(first) = cx.graph.find(cx.graph.id(ix)).filter(|&first| first != ix) else {
            continue;
        };
        let earlier = variants.entry(first).or_insert_with(|| vec![first]);
        let Some(&twin) = earlier.iter().find(|&&other| meet(other, ix)) else {
            earlier.push(ix);
            continue;
        };
        let message = format!("this object is defined twice: {} and {}", place(twin), place(ix));
        let is_unlisted = cx.graph.is_unlisted(ix) && cx.graph.is_unlisted(twin);
        let help = match cx.graph.kustomizations.iter().next() {
            Some(_) if is_unlisted => {
                "no kustomization lists either, but kpt reads none; if they are samples, list them in .krmignore"
            }
            Some(_) => {
                "rename or remove one of the two, or list it in .krmignore; if they belong to different overlays, give each one's folder by itself"
            }
            None => "rename or remove one of the two",
        };
        // With no inventory the package does not go through kpt, and neither is sent.
        let finding = match is_unlisted && cx.graph.inventories().next().is_none() {
            true => out.warning(ix, message, help),
            false => out.error(ix, message, help),
        };
        finding.related = Some(twin);
    }
}
