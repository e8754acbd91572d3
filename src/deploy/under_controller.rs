//! Decides whether a `diff` is of a controller's next sync, and not of `gatefold apply`.

use strum::IntoEnumIterator;

use super::item::Items;
use super::{Options, Plan, owner};
use crate::applier::Controller;
use crate::cluster::{ApiError, Session, fields};
use crate::config::{ApplierName, Key};
use crate::gatekeeper::Class;

/// The configured one, unless a flag says that `gatefold apply` deploys to this cluster.
pub async fn configured(
    session: &Session<'_>,
    plan: &Plan<'_>,
    options: &Options,
) -> Result<Option<&'static dyn Controller>, ApiError> {
    let controller = plan.graph.config.applier().controller().filter(|_| !options.is_for_apply());
    Ok(match (controller, &options.set) {
        (Some(_), Some(name)) if owner::is_set_live(session, name).await? => None,
        _ => controller,
    })
}

/// With no applier configured, the one that has marked and written most of what is live of the
/// package. `gatefold apply` keeps those marks, so what it has sent since does not count.
pub fn evident(
    plan: &Plan<'_>,
    options: &Options,
    items: &Items,
) -> Option<&'static dyn Controller> {
    if plan.graph.config.is_given(Key::Applier) || options.is_for_apply() || options.set.is_some() {
        return None;
    }
    let telling = items.values().filter(|item| item.class != Class::Namespace);
    let live: Vec<_> = telling.filter_map(|item| item.live.as_ref()).collect();
    ApplierName::iter().filter_map(|name| name.applier().controller()).find(|controller| {
        let own = live.iter().filter(|object| {
            controller.sync_of(object).is_some()
                && fields::was_written_by(*controller, object)
                && !fields::was_applied(object)
        });
        own.count() * 2 > live.len()
    })
}
