//! Holds the source to the shape that `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};

use syn::visit::Visit;
use syn::{Item, UseTree, Visibility};

use crate::support::{Scratch, repository};

type Name = Vec<String>;

/// What one file names: in `use` items however they are grouped, and in paths inside its code.
#[derive(Default)]
struct Names {
    used: Vec<Name>,
    /// What a `use` at the top of the file makes reachable through it.
    passed_on: BTreeMap<String, Name>,
    children: Vec<String>,
}

fn flatten(tree: &UseTree, prefix: &[String]) -> Vec<Name> {
    let then = |part: &syn::Ident| [prefix, &[part.to_string()]].concat();
    match tree {
        UseTree::Path(path) => flatten(&path.tree, &then(&path.ident)),
        UseTree::Group(group) => {
            group.items.iter().flat_map(|item| flatten(item, prefix)).collect()
        }
        UseTree::Name(name) if name.ident == "self" => vec![prefix.to_vec()],
        UseTree::Name(name) => vec![then(&name.ident)],
        UseTree::Rename(rename) => vec![then(&rename.ident)],
        UseTree::Glob(_) => vec![prefix.to_vec()],
    }
}

impl Visit<'_> for Names {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for name in flatten(&item.tree, &[]) {
            self.passed_on.insert(name.last().unwrap().clone(), name.clone());
            // A module that passes on its child's item does not depend on that child.
            if matches!(item.vis, Visibility::Inherited) || !self.children.contains(&name[0]) {
                self.used.push(name);
            }
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.used.push(path.segments.iter().map(|part| part.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let text = call.tokens.to_string().replace(" :: ", "::");
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
        let paths = words.filter(|word| word.starts_with("crate::") || word.starts_with("super::"));
        self.used.extend(paths.map(|path| path.split("::").map(str::to_owned).collect()));
    }

    /// An inline module holds tests.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
}

struct Source(BTreeMap<Name, Names>);

impl Source {
    fn new(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let modules = files.into_iter().filter_map(|(path, text)| {
            let parts =
                path.strip_suffix(".rs")?.split('/').filter(|part| !["mod", "lib"].contains(part));
            let file = syn::parse_file(&text).unwrap();
            let children = file.items.iter().filter_map(|item| match item {
                Item::Mod(child) => Some(child.ident.to_string()),
                _ => None,
            });
            let mut names = Names { children: children.collect(), ..Names::default() };
            names.visit_file(&file);
            Some((parts.map(str::to_owned).collect(), names))
        });
        Self(modules.collect())
    }

    /// The module that defines `name`, as seen from `module`. `None` outside this crate.
    fn home(&self, module: &[String], name: &[String]) -> Option<Name> {
        let mut at = module.to_vec();
        for (index, part) in name.iter().enumerate() {
            let names = self.0.get(&at)?;
            match part.as_str() {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                "self" => {}
                _ if names.children.contains(part)
                    && (index + 1 < name.len() || !names.passed_on.contains_key(part)) =>
                {
                    at.push(part.clone());
                }
                _ if index == 0 => return None,
                _ => {
                    return names
                        .passed_on
                        .get(part)
                        .map_or(Some(at.clone()), |next| self.home(&at, next));
                }
            }
        }
        Some(at)
    }

    fn imports(&self) -> BTreeSet<(Name, Name)> {
        let pairs = self.0.iter().flat_map(|(module, names)| {
            names.used.iter().filter_map(|name| Some((module.clone(), self.home(module, name)?)))
        });
        pairs.filter(|(from, to)| from != to).collect()
    }

    fn faults(&self) -> Vec<String> {
        let layers = &self.0[&Name::new()].children;
        let layer = |module: &Name| layers.iter().position(|layer| module.first() == Some(layer));
        let (imports, mut faults) = (self.imports(), Vec::new());
        for (from, to) in imports.iter().filter(|(from, _)| layer(from).is_some()) {
            let [a, b] = [from, to].map(|name| name.join("/"));
            if layer(to) > layer(from) {
                faults.push(format!("{a} imports {b}, which is below it"));
            } else if from < to && imports.contains(&(to.clone(), from.clone())) {
                faults.push(format!("{a} and {b} import each other"));
            }
        }
        faults
    }
}

fn own_source() -> Vec<(String, String)> {
    let scratch = Scratch::new();
    scratch.copy_in(&repository().join("src"), ".");
    scratch.names(".").into_iter().map(|path| (path.clone(), scratch.read(&path))).collect()
}

#[test]
fn each_layer_imports_only_from_those_above_it_and_no_two_files_import_each_other() {
    assert_eq!(Source::new(own_source()).faults(), Vec::<String>::new());
}

#[test]
fn the_check_sees_grouped_imports_and_looks_through_re_exports() {
    let files = [
        ("lib.rs", "mod top; mod low;"),
        ("top.rs", "use crate::{low::{self, B}};"),
        ("low/mod.rs", "mod a; mod b; pub use a::A; pub use b::B;"),
        ("low/a.rs", "use super::{B};"),
        ("low/b.rs", "fn f() { crate::low::A::new(); }"),
    ];
    assert_eq!(
        Source::new(files.map(|(path, text)| (path.to_owned(), text.to_owned()))).faults(),
        [
            "low/a and low/b import each other",
            "top imports low, which is below it",
            "top imports low/b, which is below it"
        ]
    );
}

#[test]
fn what_has_one_home_is_named_nowhere_else() {
    for (word, home) in [
        ("granit_parser", "yaml/parse.rs"),
        ("stdout()", "cli/console.rs"),
        ("stderr()", "cli/console.rs"),
        ("ProgressBar", "cli/progress.rs"),
        (".unwithheld()", "testing/assertion.rs"),
        ("ApplierName::K", "applier/"),
        ("ApplierName::F", "applier/"),
        ("ApplierName::A", "applier/"),
        ("ApplierName::C", "applier/"),
    ] {
        for (path, text) in own_source() {
            assert!(path.starts_with(home) || !text.contains(word), "{path} names {word}");
        }
    }
}
