//! Plans the rewrite of each hook. The refused rules are kept in an annotation, so that a later
//! run knows how far it may widen the replacements for a new CRD or policy.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::rule::{Rule, split};
use super::{Catalog, Hook, hooks};
use crate::config::Webhooks;
use crate::config::marks;
use crate::finding::RuleId;
use crate::graph::Graph;
use crate::krm::Object;
use crate::yaml::{Edit, Node, Path};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// The annotation's content: the refused rules of each hook, by its name.
pub type Record = BTreeMap<String, Vec<Value>>;

pub struct Rewrite<'a> {
    pub hook: Hook<'a>,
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
}

impl<'a> Rewrites<'a> {
    pub fn plan(graph: &Graph<'a>) -> Self {
        let mode = graph.config.webhooks;
        let mut all = Vec::new();
        let mut record = (None, Record::new());
        for hook in hooks(graph)
            .into_iter()
            .filter(|hook| mode != Webhooks::Off && !graph.ignores(hook.object, RuleId::Autopilot))
        {
            if record.0 != Some(hook.object) {
                record = (Some(hook.object), Self::record_of(&graph.package[hook.object]));
            }
            let originals: Vec<_> =
                record.1.remove(hook.name).into_iter().flatten().map(Rule::from_json).collect();
            let rules: Vec<_> = hook.rules().map(|rule| Rule::from_json(rule.to_json())).collect();
            let is_checked = hook.mutates || !hook.is_webhook || mode == Webhooks::Strict;
            let has_refused = rules.iter().any(Rule::is_refused);
            let is_ours = if has_refused { is_checked } else { !originals.is_empty() };
            if is_ours {
                all.push(Rewrite {
                    hook,
                    originals,
                    replaced: 0,
                    rules,
                    added: Vec::new(),
                    skipped: Vec::new(),
                    edits: Vec::new(),
                });
            }
        }
        let mut catalog = Catalog::new(graph);
        if !all.is_empty() {
            catalog = catalog.with_requests(graph);
        }
        for rewrite in &mut all {
            rewrite.extend_earlier_replacements(&catalog);
            rewrite.replace_refused_rules(&catalog);
            rewrite.exempt(&graph.config.exempt_namespaces());
        }
        Self { catalog, all }
    }

    /// Empty if the object has no record, or a damaged one.
    pub fn record_of(object: &Object<'_>) -> Record {
        object.annotation(marks::ORIGINAL_RULES).and_then(Self::read_record).unwrap_or_default()
    }

    pub fn read_record(annotation: &str) -> Option<Record> {
        serde_json::from_str(annotation).ok()
    }
}

impl Rewrite<'_> {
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
                .filter(|_| !self.rules.iter().any(Rule::is_refused))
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
        let by_name = |expression: &Node<'_>| {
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
