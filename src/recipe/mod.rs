//! The commands that are printed for a plan: gatefold's own, the same by hand, or those that give
//! the package to its controller. Nothing here runs them.

mod by_hand;
mod choice;
mod publishing;
mod shell;

pub use choice::Recipe;
pub use shell::{Build, Invocation};
