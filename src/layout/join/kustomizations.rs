//! Makes one kustomization of each folder's own and its copies in the stages.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::planner::Planner;
use crate::config::marks::Generated;
use crate::krm::kustomization::{self, Entry, Kustomization};
use crate::krm::{Object, RelPath, annotations};
use crate::yaml::{Edit, Path};

impl<'a> Planner<'_, 'a> {
    pub(super) fn merge_kustomizations(&mut self) {
        let (graph, mut by_home) = (self.graph, BTreeMap::<_, Vec<_>>::new());
        for found in
            graph.kustomizations.iter().filter(|found| graph.rendered_apart(found.object).is_none())
        {
            by_home.entry(self.home(&found.folder)).or_default().push(found);
        }
        for (home, mut all) in by_home {
            all.sort_by_key(|found| self.graph.stages_as_read.of_path(&found.folder).0);
            let is_users =
                |found: &&&Kustomization<'_>| Generated::of(&graph.package[found.object]).is_none();
            let users: Vec<_> = all.iter().filter(is_users).copied().collect();
            // One that moved whole left only a list behind.
            match users.iter().find(|found| found.transform.is_some()).or(users.first()) {
                Some(heir) => self.merge(&home, heir, &all),
                None => all.iter().for_each(|found| self.drop_list(found)),
            }
        }
    }

    fn drop_list(&mut self, found: &Kustomization<'a>) {
        if found.transform.is_some() || found.reaches_outside() {
            self.refuse(
                (found.object, Path::default()),
                "this kustomization holds more than gatefold wrote",
                "take out what you added, and put it in a kustomization of your own after the join",
            );
        }
        self.drop_generated(found.object);
    }

    fn merge(&mut self, home: &RelPath, heir: &Kustomization<'a>, all: &[&Kustomization<'a>]) {
        let (package, object) = (self.graph.package, &self.graph.package[heir.object]);
        let is_copy = heir.folder != *home;
        if let Some(file) = self
            .file(heir.object)
            .filter(|file| is_copy && !self.plan.record.homes.contains_key(file))
        {
            let [usual, _, bare] = kustomization::FILE_NAMES;
            let own = all
                .iter()
                .find(|found| found.folder == *home)
                .and_then(|found| self.file(found.object));
            // Only for kubectl's sake did it lose its extension.
            let renamed =
                own.cloned().or_else(|| (file.file_name() == bare).then(|| home.child(usual)));
            self.plan.homes.extend(renamed.map(|renamed| (file.clone(), renamed)));
        }
        let (mut listed, mut edits) = (BTreeSet::from([home.seen_from(home)]), Vec::new());
        for entry in &heir.entries {
            match self.text_at_home(entry, heir, home).filter(|text| listed.insert(text.clone())) {
                None => edits.push(Edit::remove(entry.field.clone())),
                Some(text) => edits.extend(rewritten(entry, text, home)),
            }
        }
        for input in
            kustomization::named_inputs(object).iter().filter(|input| !input.text.contains('='))
        {
            edits.extend(
                self.text_at_home(input, heir, home).and_then(|text| rewritten(input, text, home)),
            );
        }
        let list = Path::of(&[
            if object.node.get("resources").is_none() && object.node.get("bases").is_some() {
                "bases"
            } else {
                "resources"
            },
        ]);
        for other in all.iter().filter(|other| other.object != heir.object) {
            let texts =
                other.entries.iter().filter_map(|entry| self.text_at_home(entry, other, home));
            let added: Vec<_> = texts.filter(|text| listed.insert(text.clone())).collect();
            // What only a stage patched would then be patched as a whole.
            let would_widen = is_copy && heir.transform.is_some() && !added.is_empty();
            if transforms(&package[other.object]) != transforms(object)
                && (would_widen || other.transform.is_some())
            {
                let (place, help) = (
                    (heir.object, Path::default()),
                    "make the two do the same, or move what only one does into a folder below it",
                );
                *self.refuse(
                    place,
                    "this kustomization and its counterpart do different things to their resources",
                    help,
                ) = Some(other.object);
            }
            edits.extend(added.into_iter().map(|text| Edit::append(list.clone(), text)));
            self.absorb(other.object, heir.object);
        }
        if is_copy && self.graph.inventories().next().is_none() {
            edits.extend(
                added_marks(object)
                    .into_iter()
                    .map(|key| Edit::remove(Path::default().key(key.to_owned()))),
            );
        }
        edits.into_iter().for_each(|edit| self.edit(heir.object, edit));
    }

    /// `None` for what is no longer to be listed.
    fn text_at_home(
        &self,
        entry: &Entry<'a>,
        owner: &Kustomization<'a>,
        home: &RelPath,
    ) -> Option<String> {
        match &entry.target {
            Some(target) if self.unlisted.contains(target) || self.staying.contains(target) => None,
            Some(target) => Some(self.home(target).seen_from(home)),
            // From outside a stage, what lies outside the package is one step nearer.
            None if owner.folder != *home => {
                Some(entry.text.strip_prefix("../").unwrap_or(entry.text).to_owned())
            }
            None => Some(entry.text.to_owned()),
        }
    }
}

/// `None` if the entry means the same as it is written.
fn rewritten(entry: &Entry<'_>, text: String, home: &RelPath) -> Option<Edit> {
    let is_same = entry.text == text
        || home.resolve(entry.text).is_some_and(|path| path.seen_from(home) == text);
    (!is_same).then(|| Edit::set(entry.field.clone(), text))
}

fn transforms(object: &Object<'_>) -> Value {
    let fields =
        object.node.entries().into_iter().filter_map(|(key, value)| Some((key.text()?, value)));
    fields
        .filter(|(key, value)| kustomization::is_transform(key) && !value.is_empty())
        .map(|(key, value)| (key, value.to_json()))
        .collect()
}

/// The keys that made a copy safe for `kpt live apply`. They were added last, where people do not
/// write them.
fn added_marks<'a>(copy: &Object<'a>) -> Vec<&'a str> {
    let marks = json!({
        "apiVersion": kustomization::API_VERSION,
        "kind": "Kustomization",
        "metadata": {"annotations": {annotations::LOCAL_CONFIG: "true"}},
    });
    let last_first =
        copy.node.entries().into_iter().rev().filter_map(|(key, value)| Some((key.text()?, value)));
    let added: Vec<_> = last_first
        .take_while(|(key, value)| marks[*key] == value.to_json())
        .map(|(key, _)| key)
        .collect();
    if added.first() == Some(&"metadata") { added } else { Vec::new() }
}
