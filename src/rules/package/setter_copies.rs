//! A nested pipeline has a copy in each stage, and each copy sets only its own stage's objects.

use indexmap::{IndexMap, IndexSet};

use crate::config::Stage;
use crate::finding::Findings;
use crate::graph::Role;
use crate::krm::kptfile::{self, PipelineStep};
use crate::krm::{ObjectIx, Package};
use crate::rules::Context;
use crate::yaml::Path;

/// A step's values, and the object and the field that hold them.
fn values<'a>(
    package: &Package<'a>,
    kptfile: ObjectIx,
    step: &PipelineStep<'a>,
) -> Option<(IndexMap<&'a str, &'a str>, ObjectIx, Path)> {
    let (holder, field) = match step.config_file(&package[kptfile]) {
        Some(file) => (*package.objects_in(&file).first()?, Path::of(&["data"])),
        None => (kptfile, step.field.key("configMap")),
    };
    Some((kptfile::texts(package[holder].node.find(&field)?), holder, field))
}

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let package = cx.package;
    for (copy, object) in cx.graph.with_role(Role::Kptfile) {
        let Some((Some(stage), inside)) = object.folder().map(|it| cx.graph.stages.of_path(&it))
        else {
            continue;
        };
        let copy_in =
            |stage: Stage| Some((stage, package.kptfile_in(&stage.folder().join(&inside))?));
        let earlier =
            cx.graph.stages.iter().take_while(|earlier| *earlier < stage).find_map(copy_in);
        let Some((first_stage, first)) = earlier.filter(|_| !inside.is_root()) else { continue };
        let pairs = kptfile::steps(&package[first]).into_iter().zip(kptfile::steps(object));
        for (early, late) in pairs.filter(|(early, late)| early.function() == late.function()) {
            let Some(((early, other, _), (late, holder, field))) =
                values(package, first, &early).zip(values(package, copy, &late))
            else {
                continue;
            };
            let keys: IndexSet<_> = late.keys().chain(early.keys()).collect();
            for key in keys.into_iter().filter(|key| early.get(*key) != late.get(*key)) {
                let [early, late] = [&early, &late].map(|all| {
                    all.get(key).map_or("not set".to_owned(), |value| format!("{value:?}"))
                });
                let message = format!(
                    "the setter {key:?} is {late} here, and {early} in its copy in {first_stage}/"
                );
                let help = "give both the same value: each sets only its own stage, and `gatefold join` and `update` need one";
                out.warning((holder, field.key((*key).to_owned())), message, help).related =
                    Some(other);
            }
        }
    }
}
