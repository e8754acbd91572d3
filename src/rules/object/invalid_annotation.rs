//! A mistyped annotation of ours would otherwise do nothing, silently.

use crate::admission::Rewrites;
use crate::config::marks;
use crate::finding::{Findings, RuleId, listing};
use crate::krm::annotations;
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.deployed() {
        let Some(all) = object.annotations.filter(|all| !all.is_null()) else { continue };
        let field = |key: &str| Path::of(&["metadata", "annotations"]).key(key.to_owned());
        if !all.is_map() {
            let place = (ix, Path::of(&["metadata", "annotations"]));
            out.error(place, "annotations must be a mapping", "write each as `key: value`");
        }
        for (key, value) in all.entries() {
            let Some(key) = key.text().filter(|key| key.starts_with("gatefold/")) else { continue };
            if !marks::ALL.contains(&key) {
                let help = format!(
                    "the ones to write are {}",
                    listing([marks::STAGE, marks::IGNORE], "and")
                );
                out.error((ix, field(key)), format!("gatefold has no annotation {key:?}"), help);
            } else if value.text().is_none() {
                out.error(
                    (ix, field(key)),
                    format!("{key} must be a string"),
                    "separate several values with commas",
                );
            }
        }
        if let (Some(stage), None) = (object.annotation(marks::STAGE), marks::stage(object)) {
            out.error(
                (ix, annotations::path(marks::STAGE)),
                format!("{stage:?} is not a stage"),
                "write pre or post",
            );
        }
        for id in marks::ignored(object).filter(|id| id.parse::<RuleId>().is_err()) {
            let help = "use the id that a finding shows in brackets";
            out.error(
                (ix, annotations::path(marks::IGNORE)),
                format!("there is no rule {id:?}"),
                help,
            );
        }
        if object
            .annotation(marks::ORIGINAL_RULES)
            .is_some_and(|text| Rewrites::read_record(text).is_none())
        {
            let help = "restore it from version control, or remove it to keep the rules as they are for good";
            out.error(
                (ix, annotations::path(marks::ORIGINAL_RULES)),
                "the record of the original rules is damaged",
                help,
            );
        }
    }
}
