//! One file per rule, in folders by subject: the package and its configuration in, findings that
//! carry their edits out. Rules know nothing of each other and do no I/O.

mod admission;
mod change;
mod concern;
mod constraint;
mod context;
mod drift;
mod install;
mod mutator;
mod object;
mod order;
mod outcome;
mod package;
mod rule_set;
mod table;
mod template;
mod values;
mod wording;

pub use concern::Concern;
pub use context::Context;
pub use outcome::{RulesOutcome, run, run_on_change};
pub use rule_set::RuleSet;
use values::remove_value;
