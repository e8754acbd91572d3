//! The built-in functions, with the results that they have in Go.

mod collections;
mod encodings;
mod given;
mod glob;
mod graphs;
mod layouts;
mod networks;
mod numbers;
mod pointers;
mod regexes;
mod semver;
mod sprintf;
mod strings;
mod times;
mod units;
mod uris;
mod yaml;

pub use given::{Function, Given, NoResult};

use crate::engine::obstacle::Obstacle;

const SUBJECTS: [fn(&str) -> Option<Function>; 14] = [
    numbers::named,
    strings::named,
    collections::named,
    regexes::named,
    glob::named,
    encodings::named,
    yaml::named,
    pointers::named,
    graphs::named,
    networks::named,
    semver::named,
    times::named,
    units::named,
    uris::named,
];

/// One that is not here leaves an object unjudged, if the call is reached.
pub fn named(name: &str) -> Function {
    let own = SUBJECTS.iter().find_map(|subject| subject(name));
    own.unwrap_or(|given| Err(Obstacle::needs(given.name).into()))
}
