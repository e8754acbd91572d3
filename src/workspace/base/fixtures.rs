//! The objects that the suites of both revisions test.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashSet;
use indexmap::IndexMap;
use serde_json::Value;

use crate::change::Revision;
use crate::change::effect::Sample;
use crate::engine::judge::placed;
use crate::gatekeeper::Class;
use crate::gatekeeper::suite::SUITE;
use crate::krm::Object;
use crate::live::{LiveId, text};
use crate::workspace::Settings;
use crate::workspace::read::label;
use crate::workspace::suites::{Suites, objects_of, places};
use crate::yaml::Node;

#[derive(Default)]
pub struct Fixtures {
    /// Each with the constraint that it tests.
    all: Vec<(Rc<Value>, Sample)>,
    /// Why the suites of a side could not be read.
    pub failures: Vec<anyhow::Error>,
}

impl Fixtures {
    pub fn read([then, now]: [&Path; 2]) -> Self {
        let mut fixtures = Self::default();
        for root in [now, then].into_iter().filter(|root| root.is_dir()) {
            let name = |file: &Path| match file.strip_prefix(then).ok().filter(|_| root == then) {
                Some(inside) => format!("{} in the base", label(&now.join(inside))),
                None if root == then => {
                    format!("{} in the base", file.file_name().unwrap_or_default().display())
                }
                None => label(file),
            };
            match Suites::find(&[root.to_owned()], &Settings::default()) {
                Ok(suites) => fixtures.add(&suites, &name),
                Err(error) => fixtures.failures.push(error),
            }
        }
        fixtures
    }

    fn add(&mut self, suites: &Suites, name: &dyn Fn(&Path) -> String) {
        for (source, folder) in &suites.suites {
            let objects = |named: Option<Node<'_>>, is_policy| -> Vec<(PathBuf, Object<'_>)> {
                let paths = named
                    .and_then(Node::text)
                    .map(|it| places(folder, it, is_policy))
                    .unwrap_or_default();
                let files = paths
                    .into_iter()
                    .filter_map(|path| Some((suites.files.get(&path)?.as_ref().ok()?, path)));
                files
                    .flat_map(|(file, path)| {
                        objects_of(file).map(move |object| (path.clone(), object))
                    })
                    .collect()
            };
            let json = |object: &Object<'_>| -> Value { placed(object, object.namespace) };
            let suites = objects_of(source).filter(|object| object.group_kind == SUITE);
            for test in suites.flat_map(|suite| suite.node.items_at(&["tests"])) {
                let policy = objects(test.get("constraint"), true);
                let Some((_, constraint)) =
                    policy.iter().find(|(_, it)| Class::of(it) == Class::Constraint)
                else {
                    continue;
                };
                let constraint = Rc::new(json(constraint));
                for case in test.items_at(&["cases"]) {
                    let others =
                        case.items_at(&["inventory"]).flat_map(|named| objects(Some(named), false));
                    let inventory: Vec<_> = others.map(|(_, it)| json(&it)).collect();
                    for (path, object) in objects(case.get("object"), false) {
                        let sample = Sample {
                            object: json(&object),
                            file: name(&path),
                            inventory: Some(inventory.clone()),
                        };
                        self.all.push((Rc::clone(&constraint), sample));
                    }
                }
            }
        }
    }

    /// Those that test a kind of which either revision has a constraint, each once.
    pub fn of(&self, revisions: [&Revision; 2]) -> Vec<Sample> {
        let kinds = constraint_kinds(revisions);
        each_once(
            self.all.iter().filter(|(constraint, _)| kinds.contains(text(&constraint["kind"]))),
        )
    }

    /// For each template that has no constraint in either revision: those of its tests, with their fixtures.
    pub fn of_bare_templates(&self, revisions: [&Revision; 2]) -> Vec<(Value, Vec<Sample>)> {
        let (kinds, mut tests) = (constraint_kinds(revisions), IndexMap::<_, Vec<_>>::new());
        for entry @ (constraint, _) in &self.all {
            let kind = text(&constraint["kind"]);
            let [old, new] =
                revisions.map(|it| it.get(&LiveId::template(kind)).map(|it| &it.object["spec"]));
            if !kinds.contains(kind) && old.zip(new).is_some_and(|(old, new)| old != new) {
                tests.entry(&**constraint).or_default().push(entry);
            }
        }
        tests
            .into_iter()
            .map(|(constraint, all)| (constraint.clone(), each_once(all.into_iter())))
            .collect()
    }
}

fn constraint_kinds(revisions: [&Revision; 2]) -> HashSet<&str> {
    let constraints = revisions.into_iter().flat_map(|it| it.of_class(Class::Constraint));
    constraints.map(|(id, _)| &*id.kind.kind).collect()
}

fn each_once<'f>(all: impl Iterator<Item = &'f (Rc<Value>, Sample)>) -> Vec<Sample> {
    let mut seen = HashSet::default();
    all.map(|(_, sample)| sample)
        .filter(|it| seen.insert((&it.object, &it.inventory)))
        .cloned()
        .collect()
}
