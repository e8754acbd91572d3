//! Finds and loads packages, and takes each along the one path that every command shares: load,
//! analyse, render, verify.

mod folder;
mod krmignore;
mod loaded;
mod manifest_file;
mod own_output;
mod read;
mod rendered;
mod settings;
mod target;
mod unreadable;

pub use loaded::{Analysis, Loaded};
pub use read::{STDIN, label, read_stdin, relative};
pub use rendered::Rendered;
pub use settings::Settings;
pub use target::Target;
pub use unreadable::take_unreadable;
