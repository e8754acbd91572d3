//! Policy that lies inside another object, from which some controller applies it.

use std::sync::Arc;

use super::unread::{Unread, first_object_in};
use super::{Shape, Unit};
use crate::config::Config;
use crate::gatekeeper::Class;
use crate::graph::{Graph, Role};
use crate::krm::{Form, GroupKind, Input, Object, Origin, Package, Provenance, Source, Spot};
use crate::workspace::Target;
use crate::yaml::{Node, Path, Position, Tolerance, Trail, Tree};

/// What stands under these changes or describes an object, and is none.
const NO_OBJECTS: [&str; 5] = ["metadata", "patch", "patches", "patchesStrategicMerge", "status"];

/// One for each wrapper, since two may be for different clusters.
pub fn units(outer: &[Unit], unread: &mut Unread) -> anyhow::Result<Vec<Unit>> {
    let (mut units, config) = (Vec::new(), Config::default());
    for unit in outer {
        let package = Package::read(&unit.target.input)?;
        let graph = Graph::new(&package, &config);
        for (ix, wrapper) in package.objects() {
            let home = package.source_of(ix);
            if !matches!(graph.role(ix), Role::Deployed(Class::Other) | Role::Incomplete)
                || wrapper.group_kind == GroupKind::SECRET
                || !home.tree.text().contains(".gatekeeper.sh/")
            {
                continue;
            }
            let mut search = Search { home, wrapper, found: Vec::new(), unread };
            search.below(wrapper.node, &Trail::Start(&[]));
            if !search.found.is_empty() {
                let input = Input::new(Form::LooseFiles, search.found);
                let target = Target::new(input, None, unit.target.member.clone());
                let inner = Unit::new(Shape::Wrapped, &unit.place, target);
                units.push(Unit { is_sample: unit.is_sample, ..inner });
            }
        }
    }
    Ok(units)
}

struct Search<'s> {
    home: &'s Source,
    wrapper: &'s Object<'s>,
    found: Vec<Source>,
    unread: &'s mut Unread,
}

impl Search<'_> {
    fn below(&mut self, node: Node<'_>, at: &Trail<'_>) {
        // Open Cluster Management also names objects that must not be there.
        let is_forbidden = |how: &str| how.eq_ignore_ascii_case("mustnothave");
        if node.text_at(&["complianceType"]).is_some_and(is_forbidden) {
            return;
        } else if is_policy(node) {
            return self.take(node.standalone(), at, false);
        } else if let Some(text) = node.as_str().filter(|it| first_object_in(it).is_some()) {
            return self.take(text.to_owned(), at, true);
        }
        node.items().enumerate().for_each(|(index, item)| self.below(item, &at.index(index)));
        for (key, value) in node.entries() {
            if let Some(key) = key.text().filter(|key| !NO_OBJECTS.contains(key)) {
                self.below(value, &at.key(key));
            }
        }
    }

    fn take(&mut self, text: String, at: &Trail<'_>, is_text: bool) {
        let inside = Inside {
            label: self.home.label.clone(),
            tree: self.home.tree.clone(),
            document: self.wrapper.address.document,
            item: self.wrapper.address.item,
            provenance: self.home.provenance.clone(),
            field: at.to_path(),
            is_text,
        };
        let (label, bytes) = (inside.label.clone(), text.clone().into_bytes());
        let is_whole = |source: &Source| {
            source.tree.documents().any(|it| is_policy(it.root()))
                && source.tree.documents().all(|it| it.odd_key().is_none())
        };
        match Source::parse_with(label, None, bytes, Tolerance::Templates).ok().filter(is_whole) {
            Some(mut source) => {
                source.provenance = Some(Arc::new(inside));
                self.found.push(source);
            }
            None => {
                let origin = inside.origin(&inside.field, None);
                let position = Position::of(origin.text, origin.range.unwrap_or_default().start);
                self.unread.add(origin.label, position, &text, "they are part of a text");
            }
        }
    }
}

/// One with no `spec` only refers to an object.
fn is_policy(node: Node<'_>) -> bool {
    let object = Object::detached(node);
    node.is_map()
        && object.group().ends_with(".gatekeeper.sh")
        && Class::of(&object).is_gatekeepers()
        && object.is_complete()
        && node.get("spec").is_some()
}

/// The place of a wrapped object in its wrapper.
#[derive(Debug)]
struct Inside {
    label: String,
    tree: Tree,
    document: usize,
    item: Option<usize>,
    provenance: Option<Arc<dyn Provenance>>,
    field: Path,
    /// Whether the field holds it as a text.
    is_text: bool,
}

impl Inside {
    fn origin(&self, field: &Path, within: Option<std::ops::Range<usize>>) -> Origin<'_> {
        let root = self.tree.document(self.document).root();
        let node = self.item.and_then(|at| root.items_at(&["items"]).nth(at)).unwrap_or(root);
        let (spot, text) =
            (Spot { object: &Object::detached(node), field, within }, self.tree.text());
        match &self.provenance {
            Some(provenance) => provenance.trace(&spot, text),
            None => Origin { label: &self.label, text, range: Some(spot.range_in(node)) },
        }
    }
}

impl Provenance for Inside {
    fn trace(&self, spot: &Spot<'_>, built: &str) -> Origin<'_> {
        if !self.is_text {
            return self.origin(&self.field.join(spot.field), spot.within.clone());
        }
        // A copy that was lent to another unit has other offsets than the text.
        let root = self.tree.document(self.document).root();
        let is_same = root.find(&self.field).and_then(Node::text) == Some(built);
        self.origin(&self.field, is_same.then(|| spot.range_in(spot.object.node)))
    }
}
