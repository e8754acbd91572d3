//! Which probes a policy denies, by our own engine. Each answer is worked out once.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::changes;
use crate::change::spec::may_read_inventory;
use crate::engine::judge::{PolicySet, Surroundings, Venue};
use crate::gatekeeper::action::{self, Action, Point};
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::{Criteria, Exclusions, Home, Process, Source, Subject};
use crate::krm::Object;
use crate::live;
use crate::yaml::Tree;

/// A set of probes, one bit for each.
pub type Probes = u32;

static PROBES: LazyLock<Vec<Value>> = LazyLock::new(changes::probes);

fn probes_where(holds: impl Fn(&Value) -> bool) -> Probes {
    PROBES.iter().enumerate().filter(|(_, probe)| holds(probe)).map(|(at, _)| 1 << at).sum()
}

pub fn names_of(probes: Probes) -> Vec<String> {
    let named = PROBES.iter().enumerate().filter(|(at, _)| probes >> at & 1 == 1);
    named.map(|(_, probe)| live::LiveId::of(probe).to_string()).collect()
}

/// An object as a pod holds it, with what is asked of it at every moment.
pub struct Held {
    pub object: Value,
    /// Equal for two that judge alike, whatever they are called.
    print: u64,
    /// Those that a constraint matches, or that a Config exempts.
    pub probes: Probes,
    pub denies_at_webhook: bool,
    pub denies_by_binding: bool,
    reads_labels: bool,
    reads_data: bool,
}

impl Held {
    pub fn new(object: Value) -> Rc<Self> {
        let (spec, mut hasher) = (&object["spec"], DefaultHasher::new());
        let code = spec["targets"].to_string();
        (&code, spec["parameters"].to_string(), spec["location"].as_str()).hash(&mut hasher);
        let probes = match live::text(&object["kind"]) {
            "Config" => probes_where(|it| {
                Exclusions::of(&object).excludes(Process::Webhook, Subject(it).namespace())
            }),
            "ConstraintTemplate" => 0,
            _ => {
                let criteria = Criteria::of(&object);
                probes_where(|probe| matches(&criteria, probe))
            }
        };
        Rc::new(Self {
            print: hasher.finish(),
            probes,
            denies_at_webhook: action::takes(&object, Action::Deny, Point::Webhook),
            denies_by_binding: action::takes(&object, Action::Deny, Point::Vap),
            reads_labels: code.contains("labels"),
            reads_data: may_read_inventory(&object),
            object,
        })
    }
}

pub fn matches(criteria: &Criteria<'_>, object: &Value) -> bool {
    let home = match Subject(object).namespace() {
        "" => Home::Cluster,
        name => Home::named(name, None),
    };
    criteria.matches(Subject(object), home, Source::Original) == Ok(true)
}

/// What a verdict can depend on besides the template and the constraint.
#[derive(Clone, Copy)]
pub struct Around<'a> {
    pub mutators: &'a [Rc<Held>],
    pub synced: &'a BTreeSet<String>,
}

/// The messages against each object, whatever the constraint matches.
fn judge(
    template: &Held,
    constraint: &Held,
    around: Around<'_>,
    objects: &[Value],
) -> Vec<Vec<String>> {
    let mut constraint = constraint.object.clone();
    constraint["spec"] = json!({"parameters": constraint["spec"]["parameters"]});
    let all = [&template.object, &constraint]
        .into_iter()
        .chain(around.mutators.iter().map(|it| &it.object));
    let trees: Vec<_> = all.map(|object| Tree::of_json(object).unwrap()).collect();
    let parsed: Vec<_> =
        trees.iter().map(|tree| Object::detached(tree.document(0).root())).collect();
    let policies = PolicySet::new(&parsed.iter().collect::<Vec<_>>(), Venue::Cluster, Engine::Cel);
    let mut surroundings = Surroundings::default();
    let data = changes::surroundings();
    data.iter()
        .filter(|it| around.synced.contains(live::text(&it["kind"])))
        .for_each(|it| surroundings.add_live(it));
    let messages = |object: &Value| {
        let judgement = policies.judge(object, &surroundings);
        // Only CEL can fail here, on a parameter that is missing, and Gatekeeper then denies.
        let failures = judgement.unjudged.iter().map(|(_, why)| why.to_string());
        judgement.violations.iter().map(|it| it.message.to_string()).chain(failures).collect()
    };
    objects.iter().map(messages).collect()
}

fn key(template: &Held, constraint: &Held, around: Around<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    let mutators = around.mutators.iter().filter(|_| template.reads_labels).map(|it| it.print);
    (template.print, constraint.print, mutators.collect::<BTreeSet<_>>()).hash(&mut hasher);
    template.reads_data.then_some(around.synced).hash(&mut hasher);
    hasher.finish()
}

/// The probes that violate a constraint, whatever its action.
pub fn violations(template: &Held, constraint: &Held, around: Around<'_>) -> Probes {
    thread_local!(static KNOWN: RefCell<HashMap<u64, Probes>> = RefCell::default());
    if constraint.probes == 0 {
        return 0;
    }
    let work_out = || {
        let verdicts = judge(template, constraint, around, &PROBES).into_iter().enumerate();
        verdicts.filter(|(_, messages)| !messages.is_empty()).map(|(at, _)| 1 << at).sum()
    };
    constraint.probes
        & KNOWN.with_borrow_mut(|known| {
            *known.entry(key(template, constraint, around)).or_insert_with(work_out)
        })
}

/// The messages against one of the objects that a deploy itself writes.
pub fn messages(
    template: &Held,
    constraint: &Held,
    around: Around<'_>,
    object: &Value,
) -> Vec<String> {
    thread_local!(static KNOWN: RefCell<HashMap<(u64, String), Vec<String>>> = RefCell::default());
    // No code here that such an object can meet looks at more than its labels.
    let key = (key(template, constraint, around), object["metadata"]["labels"].to_string());
    let work_out = || judge(template, constraint, around, std::slice::from_ref(object)).remove(0);
    KNOWN.with_borrow_mut(|known| known.entry(key).or_insert_with(work_out).clone())
}
