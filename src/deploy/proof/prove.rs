//! Gatekeeper is alive, each webhook that the policy needs answers, and each policy is sent something.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use super::claim::{Answer, Claim, Verdict};
use super::surroundings::Surroundings;
use super::{bindings, mutation, validation};
use crate::change::{Problem, spec};
use crate::cluster::{ApiError, Session, pods};
use crate::deploy::{Gatekeepers, Plan};
use crate::finding::{counted, listing};
use crate::gatekeeper::action::{self, Action, Point};
use crate::gatekeeper::admission_policy::Binding;
use crate::gatekeeper::reach::{Admission, Exempter};
use crate::gatekeeper::status::{PodState, has_binding};
use crate::gatekeeper::versions::{Feature, SET_THE_KEY, Versions};
use crate::gatekeeper::webhook::{MUTATING, VALIDATING, Webhook};
use crate::gatekeeper::{Class, Criteria, Exclusions, Exemptions, Source};
use crate::live::{LiveId, text};
use crate::yaml::Tree;

const CHECK_THE_WEBHOOK: &str = "check Gatekeeper's pods, its webhook configuration and its certificate; where it only audits, give --ignore not-enforced";

pub async fn prove(
    session: &Session<'_>,
    plan: &Plan<'_>,
    claim: &Claim<'_>,
) -> Result<Verdict, ApiError> {
    let is_foreign = |id: &LiveId| plan.graph.find(id.identity()).is_none();
    let versions = async || Gatekeepers::read(session, plan).await.after;
    prove_in(session, plan.gatekeeper_namespace(), versions, &is_foreign, claim).await
}

/// `namespace` is Gatekeeper's. What a foreign Config exempts is warned of.
pub(super) async fn prove_in(
    session: &Session<'_>,
    namespace: &str,
    versions: impl AsyncFnOnce() -> Versions,
    is_foreign: &dyn Fn(&LiveId) -> bool,
    claim: &Claim<'_>,
) -> Result<Verdict, ApiError> {
    if claim.policy.is_empty() {
        return Ok(Verdict::default());
    }
    let around = Surroundings::read(session, claim, namespace).await?;
    let mut proof = Proof {
        session,
        namespace,
        is_foreign,
        claim,
        around: &around,
        verdict: Verdict::default(),
    };
    let versions = match proof.bindings().next() {
        Some(_) => versions().await,
        None => Versions::default(),
    };
    if !around.hidden.is_empty() {
        let kinds = listing(around.hidden.iter().map(|kind| kind.kind), "or");
        proof.unconfirmed(format!("that requests reach the policy: you may not list {kinds}"));
    }
    proof.check_reach(versions);
    // Webhooks that are yet to be deployed cannot be asked.
    if !claim.changes.iter().any(|it| [VALIDATING, MUTATING].contains(&it.id.kind.group_kind())) {
        let is_answered = proof.check_validation().await?;
        proof.check_mutation(is_answered).await;
    }
    if claim.changes.is_empty() {
        proof.verdict.problems.extend(bindings::lost(session, &claim.policy).await?);
    }
    proof.check_data();
    Ok(proof.verdict)
}

struct Proof<'p> {
    session: &'p Session<'p>,
    namespace: &'p str,
    is_foreign: &'p dyn Fn(&LiveId) -> bool,
    claim: &'p Claim<'p>,
    around: &'p Surroundings,
    verdict: Verdict,
}

impl<'p> Proof<'p> {
    fn unconfirmed(&mut self, what: String) {
        self.verdict.unconfirmed.push(what);
    }

    /// The constraints that take one of `actions` at the webhook, and have no binding that does.
    fn at_the_webhook(
        &self,
        actions: &'p [Action],
    ) -> impl Iterator<Item = (&'p LiveId, &'p Value)> + use<'p> {
        self.claim.of_class(Class::Constraint).filter(move |(_, it)| {
            let at = |point| action::strongest(*it, &[point]);
            at(Point::Webhook).is_some_and(|own| actions.contains(&own))
                && !(has_binding(it) && at(Point::Vap) == at(Point::Webhook))
        })
    }

    /// The constraints that Gatekeeper may bind to an admission policy that denies.
    fn bindings(&self) -> impl Iterator<Item = (&'p LiveId, &'p Value, Binding)> + use<'p> {
        let claim = self.claim;
        claim.of_class(Class::Constraint).filter_map(move |(id, constraint)| {
            let own = claim.policy.get(&LiveId::template(&id.kind.kind));
            let template = Tree::of_json(own.or_else(|| claim.live.template_of(id))?).ok()?;
            let binding = Binding::of(
                Tree::of_json(constraint).ok()?.document(0).root(),
                template.document(0).root(),
            )?;
            (binding.action == Action::Deny).then_some((id, constraint, binding))
        })
    }

    fn check_reach(&mut self, versions: Versions) {
        let (around, served) =
            (self.around, |kind: crate::krm::GroupKind<'_>| self.around.served(kind));
        let admission = Admission {
            configurations: &around.configurations,
            config: around.config.as_ref(),
            expansions: &around.expansions,
            namespaces: &around.namespaces,
            served: &served,
        };
        let config = around.config.as_ref().map(LiveId::of);
        let config = config.filter(self.is_foreign);
        let (mut problems, mut exempt) = (Vec::new(), BTreeSet::new());
        let mut scoped: BTreeMap<_, _> = self.at_the_webhook(&[Action::Deny]).collect();
        let mut unexempt = Vec::new();
        for (id, constraint, binding) in self.bindings() {
            match binding.ignores_exemptions(versions) {
                // With no webhook to copy from, its admission policy takes everything.
                Some(false) if around.hooks(VALIDATING).next().is_none() => {}
                Some(false) => _ = scoped.insert(id, constraint),
                is_known => {
                    if is_known.is_some() {
                        scoped.remove(id);
                    }
                    let found = admission.exempted(constraint).into_iter();
                    let found = found.filter(|it| it.by == Exempter::Config);
                    unexempt.extend(found.map(|it| (id, it.namespace, is_known.is_some())));
                }
            }
        }
        self.verdict.warnings.extend(ignored_exemptions(&unexempt));
        for (id, policy) in scoped.into_iter().chain(self.claim.of_class(Class::Mutator)) {
            let is_mutator = id.class() == Class::Mutator;
            if around.hidden.iter().any(|kind| *kind != MUTATING || is_mutator) {
                continue;
            } else if let Some(unreached) = admission.unreached(policy) {
                let sentence = unreached.to_string();
                let (cause, cure) = sentence.rsplit_once("; ").unwrap_or((&sentence, ""));
                let help =
                    format!("{cure}; where Gatekeeper only audits, give --ignore not-enforced");
                problems.push(Problem::new(id, cause, help));
            } else if config.is_some() {
                let found =
                    admission.exempted(policy).into_iter().filter(|it| it.by == Exempter::Config);
                exempt.extend(found.map(|it| it.namespace));
            }
        }
        exempt.retain(|name| !name.starts_with("kube-") && name != self.namespace);
        if let Some(config) = config.filter(|_| !exempt.is_empty()) {
            let text = format!(
                "it is not in this package, and exempts {} from the package's policy",
                listing(exempt, "and")
            );
            self.verdict.warnings.push((config, text));
        }
        self.verdict.problems.extend(problems);
    }

    /// Gives whether the webhook has answered, which also shows that Gatekeeper is alive.
    async fn check_validation(&mut self) -> Result<bool, ApiError> {
        let is_needed = self.at_the_webhook(&[Action::Deny, Action::Warn]).next().is_some();
        let patience = if is_needed { self.claim.patience } else { Duration::ZERO };
        let answer = validation::ask(self.session, self.around, patience).await?;
        if let Answer::Given = answer {
            return Ok(true);
        }
        let pods = pods::read(self.session, self.namespace).await;
        let own = pods.iter().flatten().filter(|pod| pod.duties.cover(Class::Template));
        let is_alive = own.clone().any(|pod| pod.state == PodState::Ready);
        let is_missing = matches!(answer, Answer::Missing(_));
        if !is_alive && (own.count() > 0 || (is_missing && pods.is_some())) {
            let text = "none of its pods is ready, so the status that it has left means nothing";
            self.verdict.problems.push(Problem::new("Gatekeeper", text, "get Gatekeeper running"));
        } else if !is_alive && !is_needed {
            self.unconfirmed("that Gatekeeper is alive: no pod of its own can be seen".to_owned());
        }
        if is_needed {
            self.note("validating", answer);
        }
        Ok(false)
    }

    async fn check_mutation(&mut self, is_validation_answered: bool) {
        let mutators = self.claim.of_class(Class::Mutator).map(|(_, it)| it);
        let mutators: Vec<_> =
            mutators.filter(|it| Criteria::of(*it).source != Some(Source::Generated)).collect();
        let hooks: Vec<_> = self.around.hooks(MUTATING).collect();
        if mutators.is_empty() || (hooks.is_empty() && !self.around.hidden.contains(&MUTATING)) {
            return;
        }
        let is_same_server = is_validation_answered
            && hooks
                .iter()
                .any(|own| self.around.hooks(VALIDATING).any(|other| server(own) == server(other)));
        // Only a mutator that is live as it is can show itself.
        let is_live =
            |it: &&Value| !self.claim.changes.iter().any(|change| change.id == LiveId::of(it));
        let mutators: Vec<_> = mutators.into_iter().filter(is_live).collect();
        let exemptions = Exemptions {
            config: self.around.config.as_ref().map(Exclusions::of),
            webhooks: Vec::new(),
            mutating: (!hooks.is_empty())
                .then(|| hooks.iter().map(|hook| Webhook::read(*hook)).collect()),
            own_namespace: Some(self.namespace),
        };
        let patience = if is_same_server { Duration::ZERO } else { self.claim.patience };
        match mutation::ask(self.session, &mutators, &exemptions, patience).await {
            Answer::Unknown(_) if is_same_server => {}
            // Another mutator may have undone the change, and no engine of ours stops a deploy by itself.
            Answer::Missing(how) if is_same_server || hooks.is_empty() => {
                self.note("mutating", Answer::Unknown(how))
            }
            answer => self.note("mutating", answer),
        }
    }

    fn note(&mut self, webhook: &str, answer: Answer) {
        match answer {
            Answer::Given => {}
            Answer::Missing(how) => {
                let (subject, text) = (
                    format!("Gatekeeper's {webhook} webhook"),
                    format!("it does not answer: {how}"),
                );
                self.verdict.problems.push(Problem::new(subject, text, CHECK_THE_WEBHOOK));
            }
            Answer::Unknown(why) => {
                self.unconfirmed(format!("that Gatekeeper's {webhook} webhook answers: {why}"))
            }
        }
    }

    fn check_data(&mut self) {
        let reads_data = |id: &&LiveId| {
            let own = self.claim.policy.get(&LiveId::template(&id.kind.kind));
            own.or_else(|| self.claim.live.template_of(id)).is_some_and(spec::may_read_inventory)
        };
        let readers: Vec<_> =
            self.claim.of_class(Class::Constraint).map(|(id, _)| id).filter(reads_data).collect();
        if !readers.is_empty() && !self.claim.is_data_confirmed {
            let readers = listing(readers, "and");
            self.unconfirmed(format!("that the synced data for {readers} has arrived: no status shows it, and this run has not probed for it"));
        }
    }
}

/// One warning for all. Each entry has a constraint, a namespace, and whether the version is known.
fn ignored_exemptions(all: &[(&LiveId, String, bool)]) -> Option<(LiveId, String)> {
    let (first, _, is_known) = all.first()?;
    let others: BTreeSet<_> = all.iter().map(|it| it.0).filter(|id| id != first).collect();
    let like = match others.len() {
        0 => String::new(),
        more => format!(", like {},", counted(more, "other")),
    };
    let places = listing(all.iter().map(|it| &it.1).collect::<BTreeSet<_>>(), "and");
    let (verb, advice) = if *is_known {
        ("denies", String::new())
    } else {
        ("may deny", format!("{SET_THE_KEY}, or "))
    };
    let text = format!(
        "it{like} {verb} in {places} although the Config exempts that: {}; {advice}use the constraint's excludedNamespaces",
        Feature::PolicyScope
    );
    Some(((*first).clone(), text))
}

/// Where a webhook is sent, but for the path, and whom it trusts.
fn server(hook: &Value) -> [String; 5] {
    let (client, service) = (&hook["clientConfig"], &hook["clientConfig"]["service"]);
    let host = text(&client["url"]).split('/').nth(2).unwrap_or_default().to_owned();
    let [a, b, c, d] =
        [&service["namespace"], &service["name"], &service["port"], &client["caBundle"]]
            .map(Value::to_string);
    [host, a, b, c, d]
}
