//! The stored form of a change to many files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::access::Access;
use crate::krm::RelPath;

#[derive(Serialize, Deserialize)]
#[serde(tag = "version")]
pub enum Stored {
    #[serde(rename = "1")]
    V1(Journal),
}

#[derive(Serialize, Deserialize)]
pub struct Journal {
    pub steps: Vec<JournalStep>,
    /// What the folders that have to be made are given.
    #[serde(default)]
    pub folders: BTreeMap<RelPath, Access>,
}

#[derive(Serialize, Deserialize)]
pub struct JournalStep {
    pub path: RelPath,
    pub remove: bool,
    /// The checksum of the file that this step replaces or removes.
    pub old: Option<u32>,
    /// The checksum of the file that it writes. The first release did not record it.
    #[serde(default)]
    pub new: Option<u32>,
}
