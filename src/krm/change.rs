//! A change to a package, whatever form the package came in.

use serde_json::Value;

use super::{ObjectIx, RelPath};
use crate::yaml::Edit;

#[derive(Clone, Debug)]
pub enum Change {
    Edit(ObjectIx, Edit),
    /// Moves the object to a file that does not exist yet.
    Move(ObjectIx, RelPath),
    /// Adds the object as it was read, with these edits only, as a new file.
    Copy(ObjectIx, RelPath, Vec<Edit>),
    /// Adds a new object. Its file may hold others, new or old.
    Create(RelPath, Box<Value>),
    Delete(ObjectIx),
    /// Moves a file of a folder that holds no object.
    Carry(RelPath, RelPath),
}

impl Change {
    pub fn create(file: RelPath, object: Value) -> Self {
        Self::Create(file, Box::new(object))
    }
}
