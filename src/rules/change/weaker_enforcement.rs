//! A reviewer should not have to work out from a diff that less is enforced.

use indexmap::IndexMap;

use super::place::place;
use crate::change::effect::Direction;
use crate::change::{Review, Weakening};
use crate::finding::{Findings, RuleId, counted};
use crate::live::LiveId;
use crate::rules::Context;
use crate::yaml::Path;

const HELP: &str =
    "if that is meant, there is nothing to do; `gatefold diff --base` shows the whole change";

pub fn run(cx: &Context<'_>, review: &Review<'_>, out: &mut Findings) {
    let mut warn = |id: &LiveId, field: &Path, how: &str| {
        if !review.accepts(id, RuleId::WeakerEnforcement) {
            out.warning(place(cx, review, id, field), format!("{id} enforces less: {how}"), HELP);
        }
    };
    review.weakenings.iter().for_each(|Weakening { object, field, how }| warn(object, field, how));
    let mut allowed = IndexMap::<_, Vec<_>>::new();
    for shift in review.effect.shifts.iter().filter(|shift| shift.direction == Direction::Allowed) {
        // The constraint may be a suite's.
        let is_own = review.latest(&shift.policy).is_some();
        let id =
            if is_own { shift.policy.clone() } else { LiveId::template(&shift.policy.kind.kind) };
        allowed.entry(id).or_default().push(shift);
    }
    allowed.retain(|id, _| review.weakenings.iter().all(|it| it.object != *id));
    for (id, shifts) in allowed {
        let first = shifts[0];
        let file = first.file.as_ref().map(|file| format!(" of {file}")).unwrap_or_default();
        let more = if shifts.len() > 1 {
            format!(", and {}", counted(shifts.len() - 1, "more object"))
        } else {
            String::new()
        };
        warn(&id, &Path::default(), &format!("it no longer denies {}{file}{more}", first.object));
    }
}
