//! Gatekeeper reads one Config, and passes over any process in it that it does not know.

use strum::IntoEnumIterator;

use crate::finding::Findings;
use crate::gatekeeper::code::Located;
use crate::gatekeeper::{self, Class, Process};
use crate::policy::CONFIG_NAME;
use crate::rules::Context;
use crate::rules::wording::choose;
use crate::schema::placeholder::{fill, settled};
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let processes = || ["*"].into_iter().chain(Process::iter().map(<&str>::from));
    for (ix, config) in cx
        .graph
        .of_class(Class::Setting)
        .filter(|(_, object)| object.group_kind == gatekeeper::CONFIG)
    {
        let own = cx.install().namespace;
        let is_elsewhere =
            !config.namespace.is_empty() && !cx.install().may_run_in(config.namespace);
        let is_misnamed = fill(config.name).is_some_and(|name| name != CONFIG_NAME);
        let place = (ix, Path::of(&["metadata", "namespace"]));
        let rename = format!("name it {CONFIG_NAME}, in the namespace {own}");
        let relocate =
            format!("put it in {own}, or set gatekeeperNamespace if Gatekeeper runs elsewhere");
        // The webhook that refuses another name skips Gatekeeper's own namespace.
        if is_misnamed && is_elsewhere {
            out.error(
                ix,
                format!("Gatekeeper will refuse a Config that is not named {CONFIG_NAME}"),
                rename,
            );
        } else if is_misnamed {
            out.warning(
                ix,
                format!("Gatekeeper never reads a Config that is not named {CONFIG_NAME}"),
                rename,
            );
        } else if is_elsewhere {
            out.warning(
                place,
                "Gatekeeper never reads a Config outside its own namespace",
                relocate,
            );
        } else if config.namespace.is_empty() && cx.graph.kustomizations.iter().next().is_none() {
            out.warning(
                place,
                "this Config has no namespace, and Gatekeeper reads one only in its own",
                relocate,
            );
        }
        let Some(node) = config.node.get("spec") else { continue };
        for entry in (Located { field: Path::of(&["spec"]), node }).items("match") {
            if entry.get("processes").is_none_or(|all| all.node.is_empty()) {
                let help = "add `processes`; \"*\" stands for all";
                out.warning(
                    (ix, entry.field.clone()),
                    "this entry names no process, so it excludes nothing",
                    help,
                );
            }
            for process in entry.items("processes") {
                if let Some(name) =
                    settled(process.node).filter(|name| processes().all(|known| known != name))
                {
                    let message =
                        format!("Gatekeeper has no process {name:?}, so this excludes nothing");
                    out.warning((ix, process.field), message, choose(&name, processes()));
                }
            }
        }
    }
}
