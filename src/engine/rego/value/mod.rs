//! Rego's values, and OPA's arithmetic on its numbers.

mod decimal;
mod float;
mod number;
mod shape;
mod spelling;

pub use decimal::Decimal;
pub use float::Float;
pub use number::Number;
pub use shape::{Fields, ITEM_BYTES, Value};
