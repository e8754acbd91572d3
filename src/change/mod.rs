//! A change is two versions of a policy. This layer says what differs and what gets weaker, which
//! states a controller would pass through, and which writes come next so that the change has no gap.
//! It does no I/O.

pub mod compatibility;
mod difference;
pub mod effect;
mod goal;
mod hazards;
mod lock_out;
mod narrowing;
mod next;
pub mod probe;
mod problem;
mod record;
pub mod replay;
mod review;
mod revision;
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
pub use review::Review;
pub use revision::{Declared, Revision};
pub use settings::synced_kinds;
pub use snapshot::{Lag, Snapshot, Stored};
pub use standing::Standing;
pub use step::{Action, Next, Phase, Waiting, Write};
pub use weakening::{Weakening, only_widens_webhook, weakenings};
