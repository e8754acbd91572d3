//! What undoing a split needs and cannot work out, kept as one annotation of `pre/Kptfile`. Most
//! packages need none.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::LinePatch;
use crate::config::{Stage, Stages, marks};
use crate::krm::{ObjectIx, Package, RelPath, annotations};
use crate::yaml::Edit;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// For each package that follows an upstream, the commit that its objects are from.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub commits: BTreeMap<RelPath, String>,
    /// The constraints, as `Kind/name`, whose edge to their template the user wrote.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub own_edges: BTreeSet<String>,
    /// Where a file in a stage came from, if not from the same path outside it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub homes: BTreeMap<RelPath, RelPath>,
    /// What turns a joined file back into the one that was split, as long as no one has edited it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub patches: BTreeMap<RelPath, LinePatch>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "version")]
enum Stored {
    #[serde(rename = "1")]
    V1(Record),
}

impl Record {
    pub fn holder(package: &Package<'_>) -> Option<ObjectIx> {
        package.kptfile_in(&Stage::Pre.folder())
    }

    /// Empty if there is none, and `None` if it is damaged.
    pub fn read(package: &Package<'_>) -> Option<Self> {
        match Self::holder(package).and_then(|ix| package[ix].annotation(marks::SPLIT)) {
            Some(text) => serde_json::from_str(text).ok().map(|Stored::V1(record)| record),
            None => Some(Self::default()),
        }
    }

    /// `None` if there is nothing to record.
    pub fn text(&self) -> Option<String> {
        let json = serde_json::to_string(&Stored::V1(self.clone())).ok();
        // So that no search for a comment finds its copy here.
        json.filter(|_| *self != Self::default()).map(|json| json.replace('#', "\\u0023"))
    }

    pub fn edit(&self) -> Edit {
        let field = annotations::path(marks::SPLIT);
        match self.text() {
            Some(text) => Edit::set(field, text),
            None => Edit::remove_with_empty_parent(field),
        }
    }

    /// Where a file or a folder goes when the package is joined.
    pub fn home(&self, path: &RelPath, stages: Stages) -> RelPath {
        self.homes.get(path).cloned().unwrap_or_else(|| stages.of_path(path).1)
    }
}
