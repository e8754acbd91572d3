//! A change is what is live and what is wanted. This layer says what differs, what gets weaker, and
//! which writes come next so that the change has no gap. It does no I/O.

pub mod compatibility;
mod difference;
mod goal;
mod hazards;
mod lock_out;
mod narrowing;
mod next;
pub mod probe;
mod problem;
mod record;
mod settings;
mod snapshot;
pub mod spec;
mod standing;
mod step;
pub mod trial;
mod weakening;

pub use difference::{Change, ChangeAction};
pub use goal::{Goal, Sending, Wanted};
pub use hazards::hazards;
pub use lock_out::{denials, deniers};
pub use next::next;
pub use problem::Problem;
pub use record::{lags_of, record, rehearse};
pub use settings::synced_kinds;
pub use snapshot::{Lag, Snapshot, Stored};
pub use standing::Standing;
pub use step::{Action, Next, Phase, Waiting, Write};
pub use weakening::{Weakening, only_widens_webhook, weakenings};
