//! Which objects get another verdict after a change.

mod gaps;
mod samples;
mod scope;
mod shift;
mod side;

pub use gaps::{Gap, Gaps};
pub use samples::{Effect, Sample};
pub use scope::{Scope, may_select_group};
pub use shift::{Difference, Direction, Shift};
pub use side::{Parsed, Side, WEBHOOKS, has_a_say, id_of};
