//! What each command that needs no cluster does with the packages that it finds.

mod changed;
mod check;
pub mod function;
mod join;
mod judge;
mod lint;
mod order;
mod plan;
mod render;
mod render_output;
mod update;

pub use changed::Bases;
pub use check::{Checked, check};
pub use join::join;
pub use judge::{load_to_judge, objects_to_judge, policies_to_judge};
pub use lint::{Linted, lint};
pub use plan::plan;
pub use render::{RenderListener, RenderRequest, render};
pub use update::{Updated, update};
