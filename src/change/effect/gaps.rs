//! What could not be judged, with one entry for each policy and kind however many objects there are.

use indexmap::IndexMap;

use crate::live::LiveId;

pub struct Gap {
    /// The constraint, mutator or expansion template that gave no verdict.
    pub policy: Option<LiveId>,
    /// A kind, or a whole API group.
    pub kind: Option<String>,
    /// The first of the objects, where they were seen.
    pub example: Option<LiveId>,
    pub objects: usize,
    pub reason: String,
}

impl Gap {
    pub fn of_policy(policy: &LiveId, reason: &str) -> Self {
        let (policy, reason) = (Some(policy.clone()), reason.to_owned());
        Self { policy, kind: None, example: None, objects: 0, reason }
    }
}

#[derive(Default)]
pub struct Gaps(IndexMap<(Option<LiveId>, Option<String>, bool), Gap>);

impl Gaps {
    fn entry(
        &mut self,
        policy: Option<LiveId>,
        kind: Option<String>,
        example: Option<&LiveId>,
        reason: &str,
    ) -> &mut Gap {
        self.0.entry((policy.clone(), kind.clone(), example.is_some())).or_insert_with(|| Gap {
            policy,
            kind,
            example: example.cloned(),
            objects: 0,
            reason: reason.to_owned(),
        })
    }

    pub fn of_object(&mut self, policy: Option<LiveId>, object: &LiveId, reason: &str) {
        self.entry(policy, Some(object.kind.group_kind().to_string()), Some(object), reason)
            .objects += 1;
    }

    pub fn of_policy(&mut self, policy: LiveId, reason: &str) {
        self.entry(Some(policy), None, None, reason);
    }

    pub fn of_kind(&mut self, kind: impl ToString, reason: &str) {
        self.entry(None, Some(kind.to_string()), None, reason);
    }

    pub fn into_list(self) -> Vec<Gap> {
        self.0.into_values().collect()
    }
}
