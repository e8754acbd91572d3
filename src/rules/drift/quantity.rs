//! Writes each quantity as the API server stores it.

use crate::finding::Findings;
use crate::krm::{QuantityField, quantity, quantity_fields};
use crate::rules::Context;
use crate::schema::shown;
use crate::yaml::Edit;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.deployed() {
        for QuantityField { field, node, stored } in quantity_fields(object) {
            match stored {
                Ok(stored) if node.as_str() == Some(&stored.text) => {}
                Ok(stored) => {
                    let message = format!(
                        "change {field} from {} to {:?}, as the API server stores it",
                        shown(node),
                        stored.text
                    );
                    out.edit(ix, field.clone(), message, [Edit::set(field, stored.text)]);
                }
                Err(problem) => {
                    let help = match node.text().and_then(quantity::suggestion) {
                        Some(meant) => format!("did you mean {meant}?"),
                        None => "write a number with an optional suffix, such as 500m, 2 or 1Gi"
                            .to_owned(),
                    };
                    let message =
                        format!("the API server will refuse {field}: {} {problem}", shown(node));
                    out.error((ix, field), message, help);
                }
            }
        }
    }
}
