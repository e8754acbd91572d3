//! Finds and loads packages, and takes each along the one path that every command shares: load,
//! analyse, render, verify.

pub mod base;
mod build;
mod building;
mod chart;
pub mod commands;
mod earlier_output;
mod find;
mod folder;
mod join;
mod krmignore;
mod listener;
mod loaded;
mod manifest_file;
mod own_output;
mod place;
mod read;
mod rendered;
mod repository;
mod repository_file;
mod scan;
mod settings;
pub mod suites;
mod target;
mod undo;
mod unreadable;
mod upstream;

pub use build::{Chart, Network};
pub use chart::{is_at as is_chart, may_look_up};
pub use listener::Listener;
pub use loaded::{Analysis, Loaded};
pub use place::{origin, place};
pub use read::{STDIN, label, package_name, read_file, read_stdin};
pub use rendered::Rendered;
pub use repository::{Member, Repository};
pub use scan::{Scan, Shape};
pub use settings::Settings;
pub use target::Target;
pub use unreadable::take_unreadable;
