//! Makes one nested package of its copies in the stages.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::planner::Planner;
use crate::graph::Role;
use crate::krm::kptfile::{self, PipelineStep};
use crate::krm::{Change, GroupKind, Object, ObjectIx, RelPath, annotations};
use crate::yaml::{Edit, Fragment, Patch, Path, Tree};

const AGREE: &str = "make them the same; the joined package has only one";

impl<'a> Planner<'_, 'a> {
    pub(super) fn merge_pipelines(&mut self) {
        let mut packages = BTreeMap::<RelPath, Vec<ObjectIx>>::new();
        for (ix, _) in self.graph.with_role(Role::Kptfile) {
            let home = self.file(ix).map(|file| self.home(file).parent());
            packages.entry(home.unwrap_or_default()).or_default().push(ix);
        }
        packages.retain(|folder, kptfiles| !folder.is_root() && kptfiles.len() > 1);
        self.merge_configs(&packages.keys().collect());
        for (folder, mut kptfiles) in packages {
            self.rank(&mut kptfiles);
            let (heir, package) = (kptfiles[0], self.graph.package);
            kptfiles[1..].iter().for_each(|&copy| self.absorb(copy, heir));
            kptfiles.retain(|&ix| !kptfile::steps(&package[ix]).is_empty());
            let Some((&model, others)) = kptfiles.split_first() else { continue };
            for &other in others {
                if steps(&package[other]) != steps(&package[model]) {
                    *self.refuse(
                        (other, Path::of(&["pipeline"])),
                        "the copies of this pipeline differ",
                        AGREE,
                    ) = Some(model);
                }
            }
            if model != heir {
                let pipeline = self.pipeline_at_home(model, &folder);
                self.plan.changes.extend(
                    pipeline
                        .map(|text| Change::Edit(heir, Edit::set(Path::of(&["pipeline"]), text))),
                );
            }
        }
    }

    /// The original first. Then the one in the last stage, which is the live one if any is.
    fn rank(&self, copies: &mut [ObjectIx]) {
        copies.sort_by_key(|&ix| {
            self.graph.stages_as_read.holding(&self.graph.package[ix]).map(std::cmp::Reverse)
        });
    }

    /// Of the function configs and their inputs, one copy lives on.
    fn merge_configs(&mut self, packages: &BTreeSet<&RelPath>) {
        let (graph, mut configs) = (self.graph, BTreeMap::<_, Vec<_>>::new());
        for (ix, object) in
            graph.with_role(Role::FunctionConfig).chain(graph.with_role(Role::LocalConfig))
        {
            let Some(home) = self.file(ix).map(|file| self.home(file)) else { continue };
            if home.ancestors().any(|folder| packages.contains(&folder)) {
                configs.entry((home, object.kind(), object.name)).or_default().push(ix);
            }
        }
        for mut copies in configs.into_values() {
            self.rank(&mut copies);
            let heir = copies[0];
            self.plan.leading.extend(
                self.file(heir).filter(|_| graph.role(heir) == Role::FunctionConfig).cloned(),
            );
            for &copy in copies[1..]
                .iter()
                .filter(|&&copy| graph.package[copy].file != graph.package[heir].file)
            {
                if unmarked(&graph.package[copy]) != unmarked(&graph.package[heir]) {
                    *self.refuse(copy, "the copies of this configuration differ", AGREE) =
                        Some(heir);
                }
                self.absorb(copy, heir);
            }
        }
    }

    /// With its comments, and each step reading its configuration from where that now is.
    fn pipeline_at_home(&self, model: ObjectIx, folder: &RelPath) -> Option<Fragment> {
        let object = &self.graph.package[model];
        let mut edits = Vec::new();
        for step in kptfile::steps(object) {
            let path = step.field.key("configPath");
            if let Some(home) = step.config_file(object).map(|file| self.home(&file)) {
                let is_right = step
                    .node
                    .text_at(&["configPath"])
                    .and_then(|path| folder.resolve(path))
                    .as_ref()
                    == Some(&home);
                edits.extend((!is_right).then(|| Edit::set(path, home.seen_from(folder))));
            } else if let Some(file) = self.file_with_the_values_of(&step, folder) {
                edits.extend([
                    Edit::remove(step.field.key("configMap")),
                    Edit::set(path, file.seen_from(folder)),
                ]);
            }
        }
        let (source, mut text) = (self.graph.package.source_of(model), String::new());
        source
            .tree
            .document(object.address.document)
            .write(&Patch::from_iter(edits), &mut text)
            .ok()?;
        let tree = Tree::parse(text).ok()?;
        Some(Fragment::Text(tree.document(0).root().get("pipeline")?.standalone()))
    }

    /// For kubectl, the split wrote a step's values into the Kptfile and left their file behind.
    fn file_with_the_values_of(
        &self,
        step: &PipelineStep<'_>,
        folder: &RelPath,
    ) -> Option<&'a RelPath> {
        let wanted = kptfile::texts(step.node.get("configMap")?);
        let mut left_behind = self.graph.with_role(Role::LocalConfig).filter(|(ix, object)| {
            object.group_kind == GroupKind::CONFIG_MAP
                && object.file.as_ref().is_some_and(|file| {
                    file.below(folder.as_str()).is_some()
                        && self.graph.package.objects_in(file)[0] == *ix
                })
        });
        let (_, found) = left_behind.find(|(_, object)| {
            object.node.get("data").map(kptfile::texts).as_ref() == Some(&wanted)
        })?;
        found.file.as_ref()
    }
}

/// Where a step's file lies is no difference, since the files are compared themselves.
fn steps(kptfile: &Object<'_>) -> Vec<Value> {
    let bare = |step: PipelineStep<'_>| {
        Patch::from_iter([Edit::remove(Path::of(&["configPath"]))]).applied_to(step.node)
    };
    kptfile::steps(kptfile).into_iter().map(bare).collect()
}

/// A copy of a configuration that is also live is marked as local.
fn unmarked(object: &Object<'_>) -> Value {
    let unmark = Edit::remove_with_empty_parent(annotations::path(annotations::LOCAL_CONFIG));
    Patch::from_iter([unmark]).applied_to(object.node)
}
