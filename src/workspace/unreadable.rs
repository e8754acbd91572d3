//! Lets `check` go on past files that cannot be parsed, where every other command stops.

use crate::krm::{Input, InputError, Package};

/// Takes out of `input` each file that is no valid manifest, and says why.
pub fn take_unreadable(input: &mut Input) -> Vec<InputError> {
    let mut errors = std::mem::take(&mut input.unreadable);
    if Package::read(input).is_err() {
        for source in std::mem::take(&mut input.sources) {
            let mut alone = Input::new(input.form, vec![source]);
            match Package::read(&alone).err() {
                Some(error) => errors.push(error),
                None => input.sources.append(&mut alone.sources),
            }
        }
    }
    errors.sort_by(|one, other| one.label.cmp(&other.label));
    errors
}
