//! Which constraints and which kinds the changes can make a difference to.

use foldhash::HashSet;

use super::side::{Side, has_a_say};
use crate::change::{Change, ChangeAction};
use crate::engine::judge::Constraint;
use crate::gatekeeper::webhook::{ADMISSION_GROUP, MUTATING, VALIDATING};
use crate::gatekeeper::{self, Class, Criteria, Gvk, SYNC_SET, Selector, Source};
use crate::krm::{Object, ObjectId};
use crate::live::defined_kind;

pub struct Scope<'a> {
    /// Those that change, or whose template does.
    constraints: HashSet<ObjectId<'a>>,
    /// What the changed mutators and expansion templates apply to.
    reshaped: Vec<Selector<'a>>,
    /// What the mutators apply to that may now do more.
    altered: Vec<Selector<'a>>,
    /// Whether what is exempt or synced changes, which bears on every constraint.
    is_everything: bool,
}

fn matters(change: &Change) -> bool {
    match change.id.kind.group_kind() {
        VALIDATING | MUTATING => change.alters(&["webhooks"]),
        _ if change.id.class() == Class::Namespace => {
            change.action() == ChangeAction::Update && change.alters(&["metadata", "labels"])
        }
        kind => has_a_say(kind) && change.alters(&["spec"]),
    }
}

impl<'a> Scope<'a> {
    pub fn may_matter(changes: &[Change]) -> bool {
        changes.iter().any(matters)
    }

    /// Also drops from `sides` the constraints whose verdicts cannot change.
    pub fn new(changes: &[Change], sides: &mut [Side<'a>; 2]) -> Self {
        let changes: Vec<_> = changes.iter().filter(|change| matters(change)).collect();
        let ids: HashSet<_> = changes.iter().map(|change| change.id.identity()).collect();
        let templates = changes.iter().filter(|change| change.id.class() == Class::Template);
        let kinds: HashSet<_> = templates
            .flat_map(|change| change.before.iter().chain(&change.after))
            .map(defined_kind)
            .collect();
        let is_changed = |object: &Object<'_>| {
            ids.contains(&gatekeeper::identity(object))
                || (Class::of(object) == Class::Constraint && kinds.contains(object.kind()))
        };
        let is_local = |class: Class| class.is_policy() || class == Class::Template;
        let exempts_otherwise = changes.iter().any(|change| {
            !is_local(change.id.class())
                && ![VALIDATING, SYNC_SET].contains(&change.id.kind.group_kind())
        });
        let mutators = sides[1].objects.iter().filter(|object| {
            Class::of(object) == Class::Mutator
                && (exempts_otherwise || is_changed(object))
                && Criteria::of(object.node).source != Some(Source::Generated)
        });
        let altered =
            mutators.flat_map(|object| gatekeeper::selectors(object.node, Class::Mutator));
        let mut scope = Self {
            altered: altered.collect(),
            constraints: HashSet::default(),
            reshaped: Vec::new(),
            is_everything: changes.iter().any(|change| !is_local(change.id.class())),
        };
        for object in
            sides.iter().flat_map(|side| &side.objects).filter(|object| is_changed(object))
        {
            match Class::of(object) {
                Class::Constraint => _ = scope.constraints.insert(gatekeeper::identity(object)),
                class => scope.reshaped.extend(gatekeeper::selectors(object.node, class)),
            }
        }
        for side in sides {
            side.policies.constraints.retain(|each| {
                each.action.is_some() && (!scope.reshaped.is_empty() || scope.includes(each))
            });
        }
        scope
    }

    fn includes(&self, constraint: &Constraint<'_>) -> bool {
        self.is_everything || self.constraints.contains(&gatekeeper::identity(constraint.object))
    }

    pub fn is_empty(&self, sides: &[Side<'_>; 2]) -> bool {
        self.altered.is_empty() && sides.iter().all(|side| side.policies.constraints.is_empty())
    }

    /// Whether the mutators can do more to an object of this kind.
    pub fn may_alter(&self, gvk: Gvk<'_>) -> bool {
        self.altered.iter().any(|selector| selector.selects(gvk.group_kind()))
    }

    /// Whether an object of this kind can get another verdict, or be altered.
    pub fn selects(&self, gvk: Gvk<'_>, sides: &[Side<'_>; 2]) -> bool {
        self.may_alter(gvk)
            || sides.iter().any(|Side { policies, .. }| {
                let is_reshaped = policies.expanded(gvk).iter().any(|made| {
                    self.reshaped.iter().any(|selector| selector.selects(made.group_kind()))
                });
                let mut constraints = policies.constraints.iter();
                constraints.any(|each| {
                    (is_reshaped || self.includes(each)) && policies.concerns(each, gvk)
                })
            })
    }

    /// Whether any kind of this API group can be selected.
    pub fn may_select_group(&self, group: &str, sides: &[Side<'_>; 2]) -> bool {
        group != ADMISSION_GROUP
            && (self.altered.iter().any(|selector| selector.selects_group(group))
                || sides.iter().any(|side| side.may_select_group(group)))
    }
}
