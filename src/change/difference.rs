//! How one object differs between two snapshots.

use serde_json::Value;

use crate::live::{self, LiveId, same};

/// Both sides are without status and the server's bookkeeping.
#[derive(Clone)]
pub struct Change {
    pub id: LiveId,
    pub before: Option<Value>,
    pub after: Option<Value>,
    /// Whether it goes through a trial.
    pub is_tried: bool,
    /// Whether `after` may lack what the server would fill in, since it gave no dry run.
    pub is_estimate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ChangeAction {
    Create,
    Update,
    Prune,
}

impl Change {
    pub fn new(id: LiveId, before: Option<&Value>, after: Option<&Value>) -> Self {
        let [before, after] = [before, after].map(|side| side.map(live::bare));
        Self { id, before, after, is_tried: false, is_estimate: false }
    }

    pub fn action(&self) -> ChangeAction {
        match (&self.before, &self.after) {
            (None, _) => ChangeAction::Create,
            (_, None) => ChangeAction::Prune,
            _ => ChangeAction::Update,
        }
    }

    /// Whether the value at `keys` differs.
    pub fn alters(&self, keys: &[&str]) -> bool {
        let sides = self.before.as_ref().zip(self.after.as_ref());
        sides.is_none_or(|(before, after)| !same(live::at(before, keys), live::at(after, keys)))
    }
}
