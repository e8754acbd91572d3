//! Which objects get another verdict after a change.

mod alteration;
mod edit;
mod gaps;
mod immutable;
mod samples;
mod scope;
mod shift;
mod side;

pub use edit::Edit;
pub use gaps::{Gap, Gaps};
pub use immutable::is_fixed_in_a_pod;
pub use samples::{Effect, Sample};
pub use scope::Scope;
pub use shift::{Difference, Direction, Shift};
pub use side::{Parsed, Side, has_a_say, id_of};
