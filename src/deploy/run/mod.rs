//! Carries out a plan against a cluster. It reaches that only through [`Api`], emits [`Event`]s and
//! prints nothing.

mod api;
mod apply_set;
mod bindings;
mod browse;
mod compatibility;
mod enforcement;
mod error;
mod estimate;
mod event;
mod execute;
mod failure;
mod fields;
mod helm;
mod inventory;
mod item;
mod kpt;
mod leftovers;
pub mod live;
mod other_trials;
mod overrides;
mod pause;
mod pods;
mod preflight;
mod prepare;
mod preview;
mod ready;
mod release;
mod rights;
mod schema_change;
mod send;
mod session;
mod survey;
mod trial;
mod trial_objects;
mod update;
mod wait;

pub use api::{
    Answer, Api, Endpoint, Page, Request, Right, Selection, Served, Tool, ToolExit, Verb, Watched,
};
pub use error::{ApiError, Cause, FieldConflict, Passing};
pub use event::{Event, Waiting};
pub use execute::{deploy, wait_for_templates};
pub use failure::Failure;
pub use helm::release_state;
pub use preview::{Change, ChangeAction, Preview, preview};
pub use session::{Session, concurrently};
