//! Who violates a policy today, judged as Gatekeeper's own audit judges.

use indexmap::IndexMap;
use serde_json::Value;

use super::overlay::Overlay;
use super::owners::workloads_of;
use super::policies::{LivePolicy, Reading};
use super::{inventory, listing};
use crate::change::Snapshot;
use crate::change::effect::{Gap, Gaps, Parsed, Side, id_of};
use crate::cluster::Session;
use crate::deploy::{Enforcement, Failure, enforcement, trials};
use crate::engine::judge::{Judgement, Lookups, Venue, on_all_cores};
use crate::gatekeeper::action::Action;
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::{self, CONFIG};
use crate::live::LiveId;
use crate::policy::CONFIG_NAME;

/// All but the violations, of which there can be too many to keep.
#[derive(Default)]
pub struct Audit {
    /// How many objects were looked at, and how many of those the Config exempts.
    pub judged: usize,
    pub exempt: usize,
    pub has_denials: bool,
    pub constraints: IndexMap<LiveId, Audited>,
    /// The constraints that have no action at the audit's enforcement point.
    pub not_audited: Vec<LiveId>,
    /// What the package has of policy, and the cluster does not.
    pub not_live: Vec<LiveId>,
    pub gaps: Vec<Gap>,
    pub trials: Vec<(LiveId, String)>,
    pub enforcement: Enforcement,
}

pub struct Audited {
    pub action: Action,
    /// How many objects it has run on, generated ones included.
    pub matched: usize,
}

/// All that one constraint has against an object under one action.
pub struct Offence {
    pub constraint: LiveId,
    pub action: Action,
    pub messages: Vec<String>,
}

impl Audit {
    pub fn has_failed(&self) -> bool {
        self.has_denials || !self.enforcement.problems.is_empty()
    }

    /// Why it is not clean, although it has not failed.
    pub fn doubt(&self) -> Option<&'static str> {
        match self.gaps.is_empty() {
            false => Some("not everything could be judged, so there may be more"),
            true => self.constraints.is_empty().then_some("found no constraint to audit by"),
        }
    }

    /// `None` where that could not be confirmed.
    pub fn is_enforced(&self) -> Option<bool> {
        let Enforcement { problems, unconfirmed, .. } = &self.enforcement;
        match problems.is_empty() && self.not_live.is_empty() {
            true => (unconfirmed.is_empty() && !self.constraints.is_empty()).then_some(true),
            false => Some(false),
        }
    }
}

/// With a package in `overlay`, only its constraints count. `on_offender` hears of each object in
/// violation, with its topmost owner.
pub async fn audit(
    session: &Session<'_>,
    overlay: &Overlay,
    checks_enforcement: bool,
    on_offender: &mut dyn FnMut(&LiveId, &LiveId, Vec<Offence>),
) -> Result<Audit, Failure> {
    let (mut audit, mut gaps) = (Audit::default(), Gaps::default());
    let live = LivePolicy::read(session, Reading::ForAudit, &mut gaps).await?;
    let parsed = Parsed::new([live.after(&overlay.changes)], &mut gaps);
    let [objects] = parsed.objects();
    let mut sides = [overlay.side(session, &live, &objects, (Venue::Audit, Engine::Cel)).await];
    let (ids, [Side { namespace, policies, .. }]) = (overlay.ids(), &mut sides);
    policies.constraints.retain(|each| ids.is_empty() || each.is_laid_over);
    let scoped_out = policies.constraints.extract_if(.., |each| each.action.is_none());
    audit.not_audited = scoped_out.map(|each| id_of(each.object)).collect();

    let snapshot = Snapshot::at_rest(live.objects.iter().cloned());
    audit.trials = trials(session, &snapshot);
    audit.not_live = overlay.policy().filter(|id| snapshot.get(id).is_none()).cloned().collect();
    if checks_enforcement {
        let is_wanted = |id: &LiveId| ids.is_empty() || ids.contains(&id.identity());
        audit.enforcement =
            enforcement(session, namespace, policies.versions, &snapshot, is_wanted).await?;
    } else {
        let why = "that the policy is enforced: the rule not-enforced is ignored";
        audit.enforcement.unconfirmed.push(why.to_owned());
    }
    audit.enforcement.warnings.extend(blind_spots(&sides[0]));

    sides[0].note_refusals(&mut gaps);
    inventory::load(session, &[], &mut sides, &mut gaps).await?;
    let [side @ Side { policies, surroundings, .. }] = &sides;
    let audited = policies.constraints.iter().filter_map(|each| {
        Some((id_of(each.object), Audited { action: each.action?, matched: 0 }))
    });
    audit.constraints = audited.collect();
    let kinds = listing::kinds(
        session,
        |group| side.may_select_group(group),
        |served, gvk| {
            served.is_listed && policies.constraints.iter().any(|it| policies.concerns(it, gvk))
        },
        &mut gaps,
    );
    let kinds = kinds.await?;
    let judge = async |objects: Vec<Value>, gaps: &mut Gaps| {
        let judgements = on_all_cores(&objects, |it| policies.judge(it, surroundings));
        let (mut offenders, mut found) = (Vec::new(), Vec::new());
        for (object, judgement) in objects.iter().zip(judgements) {
            audit.count(&LiveId::of(object), &judgement, gaps);
            if !judgement.violations.is_empty() {
                offenders.push(object);
                found.push(offences(judgement));
            }
        }
        let workloads = workloads_of(session, &offenders).await;
        for ((object, workload), offences) in offenders.iter().zip(workloads).zip(found) {
            on_offender(&LiveId::of(object), &workload, offences);
        }
        objects.len()
    };
    let judged = listing::judge_all(session, &kinds, &mut gaps, judge).await?;
    Ok(Audit { judged, gaps: gaps.into_list(), ..audit })
}

impl Audit {
    fn count(&mut self, object: &LiveId, judgement: &Judgement<'_>, gaps: &mut Gaps) {
        self.exempt += usize::from(judgement.is_exempt);
        self.has_denials |= judgement.strongest() == Some(Action::Deny);
        for constraint in &judgement.matched {
            self.constraints.entry(id_of(constraint)).and_modify(|it| it.matched += 1);
        }
        for (policy, why) in &judgement.unjudged {
            gaps.of_object(Some(id_of(policy)), object, &why.to_string());
        }
    }
}

fn offences(judgement: Judgement<'_>) -> Vec<Offence> {
    let mut all = IndexMap::new();
    for violation in judgement.violations {
        let (constraint, action) = (violation.constraint, violation.action);
        let blank = || Offence { constraint: id_of(constraint), action, messages: Vec::new() };
        let offence = all.entry((gatekeeper::identity(constraint), action)).or_insert_with(blank);
        offence.messages.push(violation.message.to_string());
    }
    all.into_values().collect()
}

/// What makes an audit find less or more than its reader expects, here as in Gatekeeper.
fn blind_spots(Side { objects, policies, .. }: &Side<'_>) -> Vec<(LiveId, String)> {
    let mut found = Vec::new();
    for constraint in policies.constraints.iter() {
        let mut warn = |text: String| found.push((id_of(constraint.object), text));
        if let Lookups::Kinds(mut kinds) = constraint.lookups() {
            kinds.retain(|kind| policies.synced.iter().flatten().all(|gvk| gvk.kind != kind));
            for kind in kinds {
                warn(format!("it looks up {kind}, which is not synced, so it sees none"));
            }
        }
        if constraint.reads_user() {
            warn("it reads who asks, and in an audit no one does".to_owned());
        }
    }
    let configs = objects.iter().filter(|it| it.group_kind == CONFIG && it.name == CONFIG_NAME);
    found.extend(configs.filter(|_| policies.exemptions.config.is_none()).map(|config| {
        let text =
            "it is passed over; if Gatekeeper runs in its namespace, give --gatekeeper-namespace";
        (id_of(config), text.to_owned())
    }));
    found
}
