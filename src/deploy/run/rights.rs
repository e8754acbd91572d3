//! Asks for the rights that no dry run has tried.

use std::collections::BTreeMap;

use super::failure::Problem;
use super::live::{ApiKind, LiveId};
use super::session::concurrently;
use super::{Right, Session, Verb};
use crate::gatekeeper::{CONSTRAINTS, Class};

/// The rights that a deploy will need, each with what to do if it is missing.
#[derive(Default)]
pub struct Needs(BTreeMap<Right, &'static str>);

const GRANT: &str = "have the right granted";
const FOR_TRIAL: &str =
    "a trial needs it, for a kind with a random name; have it granted, or give --direct";

/// `None` if the kind's plural is not known yet.
fn right(session: &Session<'_>, id: &LiveId, verb: Verb) -> Option<Right> {
    let resource = match session.known(&id.kind) {
        Some(endpoint) => endpoint.plural,
        None => (id.class() == Class::Constraint).then(|| id.kind.kind.to_lowercase())?,
    };
    let name = (verb != Verb::List).then(|| id.name.clone());
    let (group, namespace) = (id.kind.group_kind().group.to_owned(), id.namespace.clone());
    Some(Right { group, resource, namespace, name, verb })
}

pub async fn has_all(session: &Session<'_>, id: &LiveId, verbs: &[Verb]) -> bool {
    let rights: Vec<_> = verbs.iter().filter_map(|&verb| right(session, id, verb)).collect();
    concurrently(&rights, |right| session.may(right)).await.into_iter().all(|may| may)
}

fn everything_in(group: &str, verb: Verb) -> Right {
    Right { group: group.to_owned(), resource: "*".to_owned(), namespace: None, name: None, verb }
}

impl Needs {
    pub fn add(&mut self, session: &Session<'_>, id: &LiveId, verbs: &[Verb]) {
        self.0.extend(verbs.iter().filter_map(|&verb| Some((right(session, id, verb)?, GRANT))));
    }

    pub fn add_trial(&mut self, session: &Session<'_>) {
        for verb in [Verb::List, Verb::Create, Verb::Patch, Verb::Delete] {
            let templates = right(session, &ApiKind::templates().named(None, ""), verb);
            let templates = templates.map(|right| Right { name: None, ..right });
            let rights = templates.into_iter().chain([everything_in(CONSTRAINTS, verb)]);
            self.0.extend(rights.map(|right| (right, FOR_TRIAL)));
        }
    }

    pub async fn missing(self, session: &Session<'_>) -> Vec<Problem> {
        // One question settles it for an administrator.
        if self.0.is_empty() || session.may(&everything_in("*", Verb::Any)).await {
            return Vec::new();
        }
        let answers = concurrently(self.0.keys(), |right| session.may(right)).await;
        let missing = self.0.iter().zip(answers).filter(|(_, may)| !may);
        let problem = |((right, help), _): ((&Right, &&'static str), _)| {
            let Right { group, resource, namespace, verb, .. } = right;
            let place: String =
                namespace.iter().map(|name| format!(" in the namespace {name}")).collect();
            let subject =
                if group.is_empty() { resource.clone() } else { format!("{resource}.{group}") };
            Problem::new(
                subject,
                format!("you lack the right to {verb} it{place} (forbidden)"),
                help,
            )
        };
        missing.map(problem).collect()
    }
}
