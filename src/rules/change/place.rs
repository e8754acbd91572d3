//! Where to point for an object that may have left the package.

use crate::change::Review;
use crate::config::Stages;
use crate::finding::Place;
use crate::live::LiveId;
use crate::rules::Context;
use crate::yaml::Path;

/// `field` of the object, or else the file that it was in.
pub fn place(cx: &Context<'_>, review: &Review<'_>, id: &LiveId, field: &Path) -> Place {
    match (cx.graph.find(id.identity()), review.latest(id).and_then(|it| it.file.clone())) {
        (Some(ix), _) if field.is_empty() => ix.into(),
        (Some(ix), _) => Place::Field(ix, field.clone()),
        // The base of an output has its stages, and the source has none.
        (None, Some(file))
            if cx.package.input.is_output && cx.package.input.source_at(&file).is_none() =>
        {
            Place::File(Stages::Three.of_path(&file).1)
        }
        (None, Some(file)) => Place::File(file),
        (None, None) => Place::Package,
    }
}
