//! An overlay or a chart that could not be built has not been checked.

use crate::finding::{Findings, Place};
use crate::krm::Unbuilt;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for Unbuilt { file, reason, help, is_fatal } in &cx.package.input.unbuilt {
        let (place, message) = (Place::File(file.clone()), format!("this was not built: {reason}"));
        if *is_fatal {
            out.error(place, message, *help);
        } else {
            out.warning(place, message, *help);
        }
    }
}
