//! What the mutators do to one object after a change, and did not do before it.

use serde_json::Value;

use super::edit::Edit;
use super::immutable::is_refused;
use super::side::Side;
use crate::engine::Obstacle;
use crate::engine::judge::{Step, Trace};
use crate::krm::Object;
use crate::krm::complete::decode;
use crate::live::{LiveId, same};

/// One field that a mutator newly sets.
pub struct Alteration<'a> {
    pub mutator: &'a Object<'a>,
    pub how: String,
    /// The field, if the API server refuses to update it. Since every update is mutated, it then
    /// refuses them all.
    pub fixed_field: Option<String>,
}

type Unjudged<'a> = (&'a Object<'a>, Obstacle);

/// When the object is next created, or if it `is_live` updated.
pub fn alterations<'a>(
    sides: &[Side<'a>; 2],
    object: &Value,
    is_live: bool,
) -> Result<Vec<Alteration<'a>>, Unjudged<'a>> {
    let on_update = if is_live { new_edits(sides, object, "UPDATE")? } else { Vec::new() };
    let mut on_creation = new_edits(sides, object, "CREATE")?;
    on_creation.retain(|(_, edit)| on_update.iter().all(|(_, other)| other != edit));
    let shows_values = !LiveId::of(object).is_secret();
    let all = on_update.iter().map(|it| (it, true)).chain(on_creation.iter().map(|it| (it, false)));
    let all = all.map(|((mutator, edit), is_update)| Alteration {
        mutator,
        how: edit.describe(shows_values),
        fixed_field: (is_update && is_refused(object, edit)).then(|| edit.location()),
    });
    Ok(all.collect())
}

fn new_edits<'a>(
    [before, after]: &[Side<'a>; 2],
    object: &Value,
    operation: &str,
) -> Result<Vec<(&'a Object<'a>, Edit)>, Unjudged<'a>> {
    let mutated = |side: &Side<'a>, trace: &mut Trace<'a>| {
        side.policies.mutated(object, operation, &side.surroundings, trace)
    };
    let mut new = mutated(after, &mut Trace::default())?;
    if new == *object {
        return Ok(Vec::new());
    }
    let (mut old, mut trace) = (mutated(before, &mut Trace::default())?, Trace::new(true));
    // To the API server, `hostNetwork: false` is no field and `0.5` is `500m`.
    let mut stored = object.clone();
    [&mut stored, &mut old, &mut new].into_iter().for_each(decode);
    let mut edits = Edit::all(&stored, &new);
    edits.retain(|edit| !same(edit.value_in(&old), &edit.new));
    if !edits.is_empty() {
        mutated(after, &mut trace)?;
    }
    let with_its_mutator = |edit: Edit| {
        let mutator = trace.steps().iter().rev().find_map(|step| match step {
            Step::Mutated { mutator, before, after } => {
                (edit.value_in(before) != edit.value_in(after)).then_some(*mutator)
            }
            _ => None,
        });
        Some((mutator?, edit))
    };
    Ok(edits.into_iter().filter_map(with_its_mutator).collect())
}
