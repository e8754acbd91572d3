//! x
mod krm;
mod yaml;
