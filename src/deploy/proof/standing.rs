//! Whether the policy that is live now is enforced, with no deploy at hand.

use std::collections::BTreeMap;
use std::time::Duration;

use super::claim::{Claim, Verdict};
use super::prove::prove_in;
use crate::change::{Problem, Snapshot, trial};
use crate::cluster::{ApiError, Session, Waiter};
use crate::config::marks;
use crate::finding::RuleId;
use crate::gatekeeper::status::Progress;
use crate::gatekeeper::versions::Versions;
use crate::live::{self, LiveId};

/// For the policy of `live` that `is_wanted`. `namespace` is Gatekeeper's.
pub async fn enforcement(
    session: &Session<'_>,
    namespace: &str,
    versions: Versions,
    live: &Snapshot,
    is_wanted: impl Fn(&LiveId) -> bool,
) -> Result<Verdict, ApiError> {
    let rule = <&str>::from(RuleId::NotEnforced);
    let policy = live.iter().filter(|(id, object)| {
        let mut ignored = marks::rules_in(live::annotation(object, marks::IGNORE).unwrap_or(""));
        id.class().has_reports() && is_wanted(id) && !ignored.any(|each| each == rule)
    });
    let progress = Waiter::new(session, namespace).progress_of(policy.clone()).await;
    let mut problems = Vec::new();
    for ((id, object), progress) in policy.clone().zip(progress) {
        let is_stood_in_for = || {
            let mut originals = live.iter().filter_map(|(copy, _)| live.original_of(copy));
            originals.any(|real| real == *id || real == LiveId::template(&id.kind.kind))
        };
        let (text, help) = match progress {
            Progress::Failed(why) => (
                format!("Gatekeeper refuses it: {why}"),
                "correct it; `gatefold check` shows where",
            ),
            Progress::Pending(why) => {
                (why.to_string(), "if it has only just changed, run this again")
            }
            Progress::Done if trial::is_paused(object) && !is_stood_in_for() => (
                "an interrupted apply has left it in dryrun, and no copy stands in for it"
                    .to_owned(),
                "apply the package that holds it",
            ),
            Progress::Done => continue,
        };
        problems.push(Problem::new(id, text, help));
    }
    let policy: BTreeMap<_, _> = policy.map(|(id, it)| (id.clone(), it.clone())).collect();
    let patience = Duration::from_secs(1);
    let claim = Claim { policy, live, changes: &[], is_data_confirmed: true, patience };
    let mut verdict = prove_in(session, namespace, async || versions, &|_| false, &claim).await?;
    verdict.problems.extend(problems);
    verdict.problems.iter_mut().for_each(|it| it.text = format!("{rule}: {}", it.text));
    Ok(verdict)
}
