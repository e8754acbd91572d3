//! Gatekeeper puts these names in labels, which hold 63 characters.

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::rules::Context;
use crate::schema::placeholder::fill;

const LONGEST: usize = 63;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.deployed() {
        let length = fill(object.name).map_or(0, |name| name.len());
        if length > LONGEST && cx.graph.class(ix).is_some_and(Class::is_gatekeepers) {
            let message =
                format!("Gatekeeper will refuse this object: its name has {length} characters");
            out.error(ix, message, format!("shorten the name to {LONGEST} characters or fewer"));
        }
    }
}
