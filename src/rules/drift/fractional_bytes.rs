//! A size that is no whole number of bytes is stored in thousandths, and is rarely what was meant.

use crate::finding::Findings;
use crate::krm::{QuantityField, quantity_fields};
use crate::rules::Context;
use crate::schema::shown;

const SIZES: [&str; 6] = ["memory", "storage", "hugepages-", "sizeLimit", "capacity", "VolumeSize"];

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.deployed() {
        for QuantityField { field, node, stored } in quantity_fields(object) {
            let is_size =
                field.last_key().is_some_and(|key| SIZES.iter().any(|size| key.contains(size)));
            if let Some(stored) = stored.ok().filter(|stored| is_size && !stored.is_whole) {
                let message = format!(
                    "{field} is {}, which is stored as {}: fractions of a byte",
                    shown(node),
                    stored.text
                );
                out.warning((ix, field), message, "use a whole number of a smaller unit, such as 100Mi; a small m means thousandths");
            }
        }
    }
}
