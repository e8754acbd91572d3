//! Finds the few of many `match`es that may take in an object, without a look at the others.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde_json::Value;

use super::criteria::Criteria;
use super::label_selector::{Operator, Requirement};
use super::labels::NAME_LABEL;
use super::subject::{Home, Subject};

/// A `match` with more pairs of a kind and a clue is filed by its kinds alone.
const MOST_PLACES: usize = 4096;

/// Something that an object shows, and without which a `match` passes it over.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Clue<'a> {
    Always,
    NameStart(&'a str),
    /// With no value, any will do.
    Label(&'a str, Option<&'a str>),
    NamespaceStart(&'a str),
    NamespaceLabel(&'a str, Option<&'a str>),
    /// Its namespace has no name that could be looked up.
    NoNamespace,
    NoNamespaceLabels,
}

#[derive(Default)]
pub struct MatchIndex<'a> {
    /// By kind, where `None` is any, and by clue.
    filed: HashMap<(Option<&'a str>, Clue<'a>), Vec<usize>>,
    /// The lengths of the starts of names.
    lengths: BTreeSet<usize>,
}

impl<'a> MatchIndex<'a> {
    /// Each comes with whether more than its kinds can be relied on.
    pub fn new<'c>(all: impl Iterator<Item = (&'c Criteria<'a>, bool)>) -> Self
    where
        'a: 'c,
    {
        let all: Vec<_> = all
            .map(|(it, is_settled)| (kinds(it), if is_settled { demands(it) } else { Vec::new() }))
            .collect();
        let mut counts = HashMap::<_, usize>::default();
        for clue in all.iter().flat_map(|(_, demands)| demands).flatten() {
            *counts.entry(*clue).or_default() += 1;
        }
        let mut index = Self::default();
        for (at, (kinds, demands)) in all.into_iter().enumerate() {
            let fitting = demands.into_iter().filter(|it| it.len() * kinds.len() <= MOST_PLACES);
            let rarest = fitting.min_by_key(|clues| clues.iter().map(|it| counts[it]).max());
            for clue in rarest.unwrap_or_else(|| vec![Clue::Always]) {
                kinds.iter().for_each(|kind| index.file(at, *kind, clue));
            }
        }
        index
    }

    fn file(&mut self, at: usize, kind: Option<&'a str>, clue: Clue<'a>) {
        if let Clue::NameStart(start) | Clue::NamespaceStart(start) = clue {
            self.lengths.insert(start.len());
        }
        let in_doubt: &[_] = match clue {
            Clue::NamespaceStart(_) | Clue::NamespaceLabel(NAME_LABEL, _) => &[Clue::NoNamespace],
            Clue::NamespaceLabel(..) => &[Clue::NoNamespace, Clue::NoNamespaceLabels],
            _ => &[],
        };
        for clue in in_doubt.iter().chain([&clue]) {
            self.filed.entry((kind, *clue)).or_default().push(at);
        }
    }

    /// In order, the places of all that do not plainly pass over each of `subjects`, at the webhook
    /// and at the API server. [`Criteria::passes_over`] decides.
    pub fn candidates(&self, subjects: &[(Subject<'_>, Home<'_>)]) -> Vec<usize> {
        let mut found = Vec::new();
        for &(subject, home) in subjects {
            let kind = subject.gvk().kind;
            for clue in self.clues(subject, home) {
                let filed = [Some(kind), None].map(|kind| self.filed.get(&(kind, clue)));
                found.extend(filed.into_iter().flatten().flatten());
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    fn clues<'s>(&self, subject: Subject<'s>, home: Home<'s>) -> Vec<Clue<'s>> {
        let starts = |name: &'s str| self.lengths.iter().filter_map(|length| name.get(..*length));
        let mut clues = vec![Clue::Always];
        for name in [subject.name(), subject.metadata("generateName")] {
            clues.extend(starts(name).map(Clue::NameStart));
        }
        clues.extend(shown(&subject.0["metadata"]["labels"], Clue::Label));
        match home {
            Home::Named { name, labels, has_name_label: true } if !subject.is_namespace() => {
                clues.extend(starts(name).map(Clue::NamespaceStart));
                clues.extend([Some(name), None].map(|it| Clue::NamespaceLabel(NAME_LABEL, it)));
                match labels {
                    Some(labels) => clues.extend(shown(labels, Clue::NamespaceLabel)),
                    None => clues.push(Clue::NoNamespaceLabels),
                }
            }
            _ => clues.push(Clue::NoNamespace),
        }
        clues
    }
}

type OfLabel<'a> = fn(&'a str, Option<&'a str>) -> Clue<'a>;

fn shown<'s>(labels: &'s Value, clue: OfLabel<'s>) -> impl Iterator<Item = Clue<'s>> {
    let labels = labels.as_object().into_iter().flatten();
    labels.flat_map(move |(key, value)| [clue(key, value.as_str()), clue(key, None)])
}

fn kinds<'a>(criteria: &Criteria<'a>) -> Vec<Option<&'a str>> {
    let selectors = &criteria.kinds;
    match selectors.is_empty() || selectors.iter().any(|it| it.kinds.is_empty()) {
        true => vec![None],
        false => selectors.iter().flat_map(|it| &it.kinds).map(|kind| Some(*kind)).collect(),
    }
}

/// An object that is taken in shows one clue of each list.
fn demands<'a>(criteria: &Criteria<'a>) -> Vec<Vec<Clue<'a>>> {
    let of_globs = |globs: &[&'a str], clue: fn(&'a str) -> Clue<'a>| {
        let starts = globs.iter().map(|glob| glob.split('*').next().filter(|it| !it.is_empty()));
        starts.map(|start| start.map(clue)).collect::<Option<Vec<_>>>()
    };
    let of_label = |wanted: &Requirement<'a>, clue: OfLabel<'a>| match wanted.operator {
        Operator::In => Some(wanted.values.iter().map(|it| clue(wanted.key, Some(it))).collect()),
        Operator::Exists => Some(vec![clue(wanted.key, None)]),
        Operator::NotIn | Operator::DoesNotExist => None,
    };
    let by_name = [
        of_globs(criteria.name.as_slice(), Clue::NameStart),
        of_globs(&criteria.namespaces, Clue::NamespaceStart),
    ];
    let labels = criteria.labels.iter().map(|it| of_label(it, Clue::Label));
    let of_home = criteria.namespace_labels.iter().map(|it| of_label(it, Clue::NamespaceLabel));
    by_name.into_iter().chain(labels).chain(of_home).flatten().filter(|it| !it.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::gatekeeper::Source;

    fn index<'a>(all: &[Criteria<'a>]) -> MatchIndex<'a> {
        MatchIndex::new(all.iter().map(|it| (it, true)))
    }

    #[test]
    fn no_match_that_may_take_in_an_object_is_left_out() {
        let random = &mut fastrand::Rng::with_seed(1);
        let mut one =
            |words: &'static str| random.choice(Vec::from_iter(words.split(' '))).unwrap();
        let (globs, keys) = ("a ab b a* ab* *b *a* * é", "x y kubernetes.io/metadata.name");
        let constraints = [(); 400].map(|()| {
            let mut selector = || {
                let (key, values) = (one(keys), [one("a ab b"), one("a c")]);
                let operator = one("In In NotIn Exists DoesNotExist");
                json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]})
            };
            let mut all = json!({
                "labelSelector": selector(), "namespaceSelector": selector(),
                "kinds": [{"apiGroups": ["*"], "kinds": [one("Pod Namespace Node *")]}],
                "name": one(globs), "namespaces": [one(globs), one(globs)],
                "excludedNamespaces": [one(globs)], "scope": one("Cluster Namespaced"),
            });
            all.as_object_mut().unwrap().retain(|_, _| one("keep drop drop") == "keep");
            json!({"spec": {"match": all}})
        });
        let all: Vec<_> = constraints.iter().map(Criteria::of).collect();
        let (index, mut left_out) = (index(&all), 0);
        for _ in 0..400 {
            let [own, labels] = [(); 2].map(|()| json!({one(keys): one("a ab b c"), "y": 1}));
            let metadata = json!({one("name generateName"): one("a ab abc b éa"), "labels": own});
            let object = json!({"apiVersion": "v1", "kind": one("Pod Pod Namespace Node"), "metadata": metadata});
            let (name, subject) = (one("a ab abc b éa"), Subject(&object));
            let home = match one("cluster unnamed suite unknown known known") {
                "cluster" => Home::Cluster,
                "unnamed" => Home::Unnamed,
                "suite" => Home::Named { name, labels: None, has_name_label: false },
                how => Home::named(name, (how == "known").then_some(&labels)),
            };
            let candidates = index.candidates(&[(subject, home)]);
            for (at, criteria) in all.iter().enumerate().filter(|(at, _)| !candidates.contains(at))
            {
                for read in [criteria.clone(), criteria.for_admission_policy(subject)] {
                    let matches = read.matches(subject, home, Source::Original);
                    assert_eq!(matches, Ok(false), "{} {object}", constraints[at]);
                }
                left_out += 1;
            }
        }
        assert!(left_out > 40_000, "{left_out}");
    }

    #[test]
    fn an_object_meets_only_the_match_that_is_for_it_whatever_that_goes_by() {
        let shared = json!({"matchLabels": {"tier": "web"}});
        let ways: [&dyn Fn(&str) -> Value; 6] = [
            &|it| json!({"kinds": [{"apiGroups": [""], "kinds": [it]}]}),
            &|it| json!({"namespaces": [it], "labelSelector": shared}),
            &|it| json!({"namespaces": [format!("{it}*")]}),
            &|it| json!({"name": it}),
            &|it| json!({"labelSelector": {"matchLabels": {"tier": "web", "team": it}}}),
            &|it| json!({"namespaceSelector": {"matchLabels": {"team": it}}}),
        ];
        let labels = json!({"tier": "web", "team": "t42"});
        let object = json!({"kind": "t42", "metadata": {"name": "t42", "labels": labels}});
        for way in ways {
            let written: Vec<_> =
                (0..99).map(|at| json!({"spec": {"match": way(&format!("t{at:02}"))}})).collect();
            let all: Vec<_> = written.iter().map(Criteria::of).collect();
            let subjects = [(Subject(&object), Home::named("t42", Some(&labels)))];
            assert_eq!(index(&all).candidates(&subjects), [42], "{}", written[42]);
        }
    }
}
