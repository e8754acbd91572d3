//! Sorts the changes of many rules by object, and refuses those that contradict each other.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::krm::{Change, InputError, ObjectIx, Package, RelPath};
use crate::yaml::Edit;

#[derive(Debug, thiserror::Error)]
#[error(
    "internal error: {0}; nothing was written. This is a fault in gatefold, so please report it"
)]
pub struct InternalError(pub String);

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Internal(#[from] InternalError),
}

/// What happens to one object.
#[derive(Default)]
pub struct ObjectOutcome {
    pub edits: Vec<Edit>,
    pub destination: Option<RelPath>,
    pub is_deleted: bool,
}

pub enum Addition {
    Copy(ObjectIx, RelPath, Vec<Edit>),
    New(RelPath, Value),
    Carry(RelPath, RelPath),
}

/// In input order, in which a large package is quickest to walk.
pub type Outcomes = BTreeMap<ObjectIx, ObjectOutcome>;

pub fn sort(
    package: &Package<'_>,
    changes: impl IntoIterator<Item = Change>,
) -> Result<(Outcomes, Vec<Addition>), InternalError> {
    let (mut outcomes, mut additions) = (Outcomes::default(), Vec::new());
    for change in changes {
        let (ix, destination) = match change {
            Change::Edit(ix, edit) => {
                outcomes.entry(ix).or_default().edits.push(edit);
                continue;
            }
            Change::Copy(ix, file, edits) => {
                additions.push(Addition::Copy(ix, file, edits));
                continue;
            }
            Change::Create(file, object) => {
                additions.push(Addition::New(file, *object));
                continue;
            }
            Change::Carry(from, to) => {
                additions.push(Addition::Carry(from, to));
                continue;
            }
            Change::Move(ix, file) => (ix, Some(file)),
            Change::Delete(ix) => (ix, None),
        };
        let outcome = outcomes.entry(ix).or_default();
        if (outcome.is_deleted || outcome.destination.is_some())
            && outcome.destination != destination
        {
            let (kind, name) = (package[ix].kind(), package[ix].name);
            return Err(InternalError(format!(
                "two changes send {kind}/{name} to different places"
            )));
        }
        (outcome.is_deleted, outcome.destination) = (destination.is_none(), destination);
    }
    Ok((outcomes, additions))
}
