//! The way to a cluster: the API server's client with its retries, discovery and waits, and the
//! user's tools as child processes.

mod api;
mod browse;
mod classify;
mod client;
mod connect;
mod error;
pub mod estimate;
mod event;
pub mod fields;
pub mod pods;
mod process_group;
pub mod program;
mod ready;
mod requests;
mod session;
mod tool;
mod wait;
mod withholding;
mod write;

pub use api::{
    Answer, Api, Endpoint, Page, Permission, Request, Selection, Served, Tool, ToolExit, Verb,
    Watched,
};
pub use client::Cluster;
pub use connect::Destination;
pub use error::{ApiError, Cause, FieldConflict, TAKE_OVER, Transient};
pub use event::{Event, Written};
pub use ready::is_up;
pub use session::{Retry, Session, concurrently, try_concurrently};
pub use wait::{Awaited, WaitError, Waiter};
pub use write::{cannot_merge, under_new_schema};
