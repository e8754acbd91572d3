//! Plans the rewrite of each hook. The refused rules are kept in an annotation, so that a later
//! run knows how far it may widen the replacements for a new CRD or policy.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::rule::Rule;
use super::{Catalog, Hook, hooks};
use crate::config::{Config, Webhooks, marks};
use crate::finding::{RuleId, listing};
use crate::gatekeeper::labels::NAME_LABEL;
use crate::gatekeeper::webhook::split;
use crate::graph::Graph;
use crate::krm::{Object, annotations};
use crate::yaml::{Edit, Node, Path, View};

/// The annotation's content: the refused rules of each hook, by its name.
pub type Record = BTreeMap<String, Vec<Value>>;

pub struct Rewrite<'a, V = Node<'a>> {
    pub hook: Hook<'a, V>,
    /// The refused rules, from this run and earlier ones.
    pub originals: Vec<Rule>,
    /// How many of them this run replaces.
    pub replaced: usize,
    /// The rules of the hook after the edits.
    pub rules: Vec<Rule>,
    /// The resources that this run adds to earlier replacements.
    pub added: Vec<String>,
    /// The namespaces that its selector excludes by name, after the edits.
    pub skipped: Vec<String>,
    pub edits: Vec<Edit>,
}

pub struct Rewrites<'a> {
    pub catalog: Catalog<'a>,
    pub all: Vec<Rewrite<'a>>,
    /// The policies that Autopilot would refuse, and that stay as they are written.
    pub unfit: Vec<Hook<'a>>,
}

/// What becomes of a hook that has a refused rule.
enum Treatment {
    Rewrite,
    Warn,
    Leave,
}

impl Treatment {
    fn of(hook: &Hook<'_>, config: &Config) -> Self {
        match config.webhooks {
            Some(Webhooks::Strict) => Self::Rewrite,
            _ if hook.is_webhook && !hook.mutates => Self::Leave,
            Some(Webhooks::Autopilot) => Self::Rewrite,
            Some(Webhooks::Off) => Self::Leave,
            None if config.asks_the_cluster => Self::Leave,
            None if hook.is_webhook => Self::Rewrite,
            None => Self::Warn,
        }
    }
}

impl<'a> Rewrites<'a> {
    pub fn plan(graph: &Graph<'a>) -> Self {
        let config = graph.config;
        let mut hooks = hooks(graph);
        hooks.retain(|hook| {
            config.webhooks != Some(Webhooks::Off) && !graph.ignores(hook.object, RuleId::Autopilot)
        });
        let (mut all, mut unfit) = (Vec::new(), Vec::new());
        for of_one_object in hooks.chunk_by(|a, b| a.object == b.object) {
            let record = Self::record_of(&graph.package[of_one_object[0].object]);
            for hook in of_one_object {
                let rewrite = Rewrite::new(hook.clone(), &record);
                match Treatment::of(hook, config) {
                    // One that an earlier run rewrote goes on following the package.
                    _ if !rewrite.has_refused_rule() => {
                        all.extend((!rewrite.originals.is_empty()).then_some(rewrite));
                    }
                    Treatment::Rewrite => all.push(rewrite),
                    Treatment::Warn => unfit.push(rewrite.hook),
                    Treatment::Leave => {}
                }
            }
        }
        let mut catalog = Catalog::new(graph);
        if !all.is_empty() {
            catalog = catalog.with_requests(graph);
        }
        for rewrite in &mut all {
            // Unless the user asks for it, a policy is never made to see less.
            let may_exempt = rewrite.hook.is_webhook || config.webhooks.is_some();
            rewrite.narrow(&catalog, &if may_exempt { config.exempt_namespaces() } else { vec![] });
        }
        Self { catalog, all, unfit }
    }

    /// Empty if the object has no record, or a damaged one.
    pub fn record_of(object: &Object<'_>) -> Record {
        object.annotation(marks::ORIGINAL_RULES).and_then(Self::read_record).unwrap_or_default()
    }

    pub fn read_record(annotation: &str) -> Option<Record> {
        serde_json::from_str(annotation).ok()
    }
}

/// Writes down the refused rules of one object's hooks, beside those that its `record` has.
pub fn record_edit<V>(mut record: Record, rewrites: &[Rewrite<'_, V>]) -> Edit {
    for Rewrite { hook, originals, .. } in rewrites {
        record.insert(hook.name.to_owned(), originals.iter().map(Rule::to_json).collect());
    }
    Edit::set(annotations::path(marks::ORIGINAL_RULES), json!(record).to_string())
}

impl<'a, V: View<'a>> Rewrite<'a, V> {
    /// One that changes nothing yet.
    pub(super) fn new(hook: Hook<'a, V>, record: &Record) -> Self {
        let originals = record.get(hook.name).into_iter().flatten().cloned();
        let rules = hook.rules().map(|rule| Rule::from_json(rule.to_json())).collect();
        Self {
            originals: originals.map(Rule::from_json).collect(),
            hook,
            replaced: 0,
            rules,
            added: Vec::new(),
            skipped: Vec::new(),
            edits: Vec::new(),
        }
    }

    pub(super) fn has_refused_rule(&self) -> bool {
        self.rules.iter().any(Rule::is_refused)
    }

    pub(super) fn narrow(&mut self, catalog: &Catalog<'_>, exempt_namespaces: &[&str]) {
        self.extend_earlier_replacements(catalog);
        self.replace_refused_rules(catalog);
        self.exempt(exempt_namespaces);
    }

    /// The API server takes no policy without a rule.
    pub fn empties_a_policy(&self) -> bool {
        self.rules.is_empty() && !self.hook.is_webhook
    }

    /// A sentence on what the hook no longer sees. `unnamed` says what escapes a list of resources.
    pub fn loss(&self, unnamed: &str) -> String {
        let restricted: IndexSet<_> =
            self.originals.iter().flat_map(Rule::restricted_matches).collect();
        let mut lost = vec![listing(restricted, "or")];
        lost.extend(self.originals.iter().any(Rule::is_open_ended).then(|| unnamed.to_owned()));
        if !self.skipped.is_empty() {
            lost.push(format!("anything in the namespace {}", listing(&self.skipped, "or")));
        }
        format!("{} no longer sees {}", self.hook.describe(), lost.join("; nor "))
    }

    /// `original`, in the shape that its replacements have now. `None` if there are none left.
    fn as_edited(&self, original: &Rule) -> Option<Rule> {
        let mut acceptable = self.rules.iter().rev().filter(|rule| !rule.is_refused());
        let is_unclaimed =
            |rule: &Rule| !self.originals.iter().any(|other| rule.is_sibling_of(other));
        let unedited = acceptable.clone().find(|rule| rule.is_sibling_of(original));
        // Beside a refused rule, the others are upstream's own and not our replacements.
        let edited = || {
            acceptable
                .find(|rule| is_unclaimed(rule) && rule.may_replace(original))
                .filter(|_| !self.has_refused_rule())
        };
        unedited.or_else(edited).map(|model| original.shaped_like(model))
    }

    /// Only adds what the package asks for, so a built-in resource that the user took out stays out.
    fn extend_earlier_replacements(&mut self, catalog: &Catalog<'_>) {
        let written = self.rules.len();
        for original in self
            .originals
            .iter()
            .filter_map(|original| self.as_edited(original))
            .collect::<Vec<_>>()
        {
            let original = &original;
            let is_replacement = |rule: &Rule| !rule.is_refused() && rule.is_sibling_of(original);
            let mut by_group = HashMap::<String, Vec<usize>>::default();
            for (index, rule) in
                self.rules.iter().enumerate().filter(|(_, rule)| is_replacement(rule))
            {
                rule.groups
                    .iter()
                    .for_each(|group| by_group.entry(group.clone()).or_default().push(index));
            }
            let in_group = |group: &str| by_group.get(group).into_iter().flatten().copied();
            let mut in_any_group: HashSet<_> =
                in_group("*").flat_map(|index| self.rules[index].resources.clone()).collect();
            for (group, wanted) in catalog.expand(original, self.hook.mutates, false) {
                let own: HashSet<_> =
                    in_group(&group).flat_map(|index| &self.rules[index].resources).collect();
                let missing =
                    uncovered(wanted, |entry| own.contains(entry) || in_any_group.contains(entry));
                if group == "*" {
                    in_any_group.extend(missing.iter().cloned());
                }
                if missing.is_empty() {
                    continue;
                }
                self.added.extend(missing.iter().map(|entry| qualified(entry, &group)));
                let can_take = |rule: &Rule| {
                    let clashes = |own: &String| {
                        missing.contains(&format!("{}/*", split(own).0)) && own.contains('/')
                    };
                    rule.groups == [group.as_str()] && !rule.resources.iter().any(clashes)
                };
                match in_group(&group)
                    .rfind(|&index| index < written && can_take(&self.rules[index]))
                {
                    Some(index) => {
                        let field = self.hook.rules_field().index(index).key("resources");
                        self.edits.extend(
                            missing.iter().map(|entry| Edit::append(field.clone(), entry.as_str())),
                        );
                        self.rules[index].resources.extend(missing);
                    }
                    None => {
                        let rule = original.narrowed(&group, missing.into_iter().collect());
                        self.edits.push(Edit::append(self.hook.rules_field(), rule.to_json()));
                        self.rules.push(rule);
                    }
                }
            }
        }
    }

    fn replace_refused_rules(&mut self, catalog: &Catalog<'_>) {
        let (refused, kept): (Vec<_>, Vec<_>) = std::mem::take(&mut self.rules)
            .into_iter()
            .enumerate()
            .partition(|(_, rule)| rule.is_refused());
        self.rules = kept.into_iter().map(|(_, rule)| rule).collect();
        self.replaced = refused.len();
        if self.replaced > 0 {
            // An update from upstream has put its own rules back; forget those that left no trace.
            self.originals
                .retain(|original| self.rules.iter().any(|rule| rule.is_sibling_of(original)));
        }
        for (index, rule) in refused {
            let field = self.hook.rules_field().index(index);
            let expanded = catalog.expand(&rule, self.hook.mutates, true).into_iter();
            let replacements: Vec<_> = expanded
                .map(|(group, entries)| rule.narrowed(&group, entries.into_iter().collect()))
                .collect();
            // The first takes the old rule's place item by item, which keeps its comments there.
            match replacements.split_first() {
                None => self.edits.push(Edit::remove(field)),
                Some((first, rest)) => {
                    self.edits.extend(list_edits(
                        &field.key("apiGroups"),
                        &rule.groups,
                        &first.groups,
                    ));
                    self.edits.extend(list_edits(
                        &field.key("resources"),
                        &rule.resources,
                        &first.resources,
                    ));
                    self.edits.extend(
                        rest.iter()
                            .map(|rule| Edit::append(self.hook.rules_field(), rule.to_json())),
                    );
                }
            }
            self.rules.extend(replacements);
            if !self.originals.contains(&rule) {
                self.originals.push(rule);
            }
        }
    }

    fn exempt(&mut self, namespaces: &[&str]) {
        let field = self.hook.field.key("namespaceSelector").key("matchExpressions");
        let by_name = |expression: &V| {
            expression.text_at(&["key"]) == Some(NAME_LABEL)
                && expression.text_at(&["operator"]) == Some("NotIn")
        };
        let expressions =
            self.hook.node.items_at(&["namespaceSelector", "matchExpressions"]).enumerate();
        let expressions: Vec<_> =
            expressions.filter(|(_, expression)| by_name(expression)).collect();
        let mut exempt: HashSet<_> =
            expressions.iter().flat_map(|(_, found)| found.texts_at(&["values"])).collect();
        let missing: Vec<_> =
            namespaces.iter().copied().filter(|namespace| exempt.insert(namespace)).collect();
        self.skipped = exempt.into_iter().map(str::to_owned).collect();
        self.skipped.sort_unstable();
        match expressions.first() {
            _ if missing.is_empty() => {}
            Some((index, _)) => {
                let values = field.index(*index).key("values");
                self.edits.extend(
                    missing.into_iter().map(|namespace| Edit::append(values.clone(), namespace)),
                );
            }
            None => self.edits.push(Edit::append(
                field,
                json!({"key": NAME_LABEL, "operator": "NotIn", "values": missing}),
            )),
        }
    }
}

fn uncovered(
    mut wanted: BTreeSet<String>,
    is_present: impl Fn(&String) -> bool,
) -> BTreeSet<String> {
    wanted.retain(|entry| {
        let (name, subresource) = split(entry);
        let of_any =
            if subresource.is_empty() { "*".to_owned() } else { format!("*/{subresource}") };
        ![entry, &format!("{name}/*"), &of_any, &"*/*".to_owned()].into_iter().any(&is_present)
    });
    wanted
}

fn qualified(entry: &str, group: &str) -> String {
    if group.is_empty() { entry.to_owned() } else { format!("{entry}.{group}") }
}

/// Turns the list `old` into one with the items of `new`, leaving shared items where they are.
fn list_edits(field: &Path, old: &[String], new: &[String]) -> Vec<Edit> {
    let (kept, wanted): (HashSet<_>, HashSet<_>) = (old.iter().collect(), new.iter().collect());
    let gone = old.iter().enumerate().filter(|(_, item)| !wanted.contains(item));
    let added = new.iter().filter(|item| !kept.contains(item));
    let removals = gone.map(|(index, _)| Edit::remove(field.index(index)));
    removals.chain(added.map(|item| Edit::append(field.clone(), item.as_str()))).collect()
}
