//! Lets kpt apply, record and prune, within the time that is left.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::cluster::{Event, Session, Tool, Transient, fields};
use crate::deploy::item::{Item, Items};
use crate::deploy::{DeployStep, Failure, Inventory, Plan};
use crate::krm::ObjectIx;
use crate::live;
use crate::yaml::{self, Style};

/// kpt's own timeout holds for each of its waits, and it needs a moment to say what timed out.
const OVERTIME: Duration = Duration::from_secs(3);
const NEWS_INTERVAL: Duration = Duration::from_secs(2);

pub async fn check_presence(session: &Session<'_>) -> Result<(), Failure> {
    let arguments = ["version".to_owned()];
    let run = timeout(OVERTIME, session.api.run(Tool::Kpt, &arguments, "", &|_| {})).await;
    run.map_or(Ok(()), |exit| exit.map(drop).map_err(|error| Failure::NoTool(Tool::Kpt, error)))
}

/// kpt tells of each object in a line `NAME ACTION RESULT`.
#[derive(Default)]
struct Transcript {
    pending: BTreeSet<String>,
    faults: Vec<String>,
}

impl Transcript {
    fn hear(&mut self, session: &Session<'_>, line: &str) {
        let mut words = line.split(' ').map(|word| word.trim_end_matches(':'));
        let (name, action, result) = (words.next().unwrap_or_default(), words.next(), words.next());
        match (action, result) {
            (Some("reconcile"), Some("pending")) => drop(self.pending.insert(name.to_owned())),
            (Some("reconcile"), Some("successful" | "skipped")) => drop(self.pending.remove(name)),
            // kpt exits 0 although it left these as they were.
            (Some("apply"), Some("skipped")) | (_, Some("failed" | "timeout")) => {
                self.faults.push(line.to_owned())
            }
            (Some("prune"), Some("successful" | "skipped")) => session.tell(Event::ToolSaid(line)),
            _ => {}
        }
    }
}

pub async fn apply(
    session: &Session<'_>,
    plan: &Plan<'_>,
    inventory: Inventory,
    objects: &[ObjectIx],
    items: &Items,
) -> Result<(), Failure> {
    // Written anew, so that no alias, encoding or scalar spelling is left for kpt to interpret.
    let documents = [inventory.holder].into_iter().chain(objects.iter().copied());
    let documents = documents.map(|ix| {
        let written = plan.graph.package[ix].node.to_json();
        yaml::to_block(&manifest(written, items.get(&ix)), Style::default())
    });
    let manifests: String = documents.map(|document| format!("---\n{document}")).collect();
    loop {
        let Err(faults) = run(session, &manifests).await? else { return Ok(()) };
        let transient: Option<Vec<_>> = faults.iter().map(|fault| transient(fault)).collect();
        match transient.as_deref() {
            Some([why, ..]) if !session.time_left().is_zero() => session.tell_retry(*why),
            _ => return Err(Failure::Kpt(faults)),
        }
        sleep(Duration::from_secs(1).min(session.time_left())).await;
    }
}

/// With what the preflight has narrowed, and with the marks of controllers, which kpt would remove.
fn manifest(written: Value, item: Option<&Item>) -> Value {
    let narrowed = item.filter(|item| item.narrowing.is_some()).map(|item| item.desired.clone());
    let mut manifest = narrowed.unwrap_or(written);
    for object in item.iter().flat_map(|item| &item.live) {
        for keys in fields::marks_of_controllers(object) {
            if live::at(&manifest, &keys).is_null() {
                live::set(&mut manifest, &keys, live::at(object, &keys).clone());
            }
        }
    }
    manifest
}

/// The inner error holds what kpt complained of.
async fn run(session: &Session<'_>, manifests: &str) -> Result<Result<(), Vec<String>>, Failure> {
    let time = session.time_left().max(Duration::from_secs(1));
    let limits =
        ["reconcile", "prune"].map(|wait| format!("--{wait}-timeout={}ms", time.as_millis()));
    let arguments: Vec<_> =
        DeployStep::KPT_ARGUMENTS.map(str::to_owned).into_iter().chain(limits).collect();
    let transcript = RefCell::new(Transcript::default());
    let hear = |line: &str| transcript.borrow_mut().hear(session, line);
    let tell_news = async {
        let mut told = BTreeSet::new();
        loop {
            sleep(NEWS_INTERVAL).await;
            let pending = transcript.borrow().pending.clone();
            if pending != told && !pending.is_empty() {
                session.tell(Event::KptWaiting(
                    &pending.iter().map(String::as_str).collect::<Vec<_>>(),
                ));
            }
            told = pending;
        }
    };
    let exit = tokio::select! {
        exit = timeout(time + OVERTIME, session.api.run(Tool::Kpt, &arguments, manifests, &hear)) => exit,
        never = tell_news => never,
    };
    let Transcript { pending, faults } = transcript.into_inner();
    let is_late = !faults.is_empty() && faults.iter().all(|fault| fault.ends_with(" timeout"));
    match exit {
        Ok(Err(error)) => Err(Failure::NoTool(Tool::Kpt, error)),
        Ok(Ok(exit)) if faults.is_empty() && exit.is_success => Ok(Ok(())),
        Ok(Ok(exit)) if faults.is_empty() => Ok(Err(vec![exit.stderr.trim().to_owned()])),
        Ok(Ok(_)) if !is_late => Ok(Err(faults)),
        _ if pending.is_empty() => {
            Err(Failure::TimedOut(session.timeout, vec!["kpt has not finished".to_owned()]))
        }
        _ => {
            let reasons =
                pending.iter().map(|name| format!("{name}: kpt is waiting for it to be ready"));
            Err(Failure::TimedOut(session.timeout, reasons.collect()))
        }
    }
}

/// kpt passes on only the text of an error.
fn transient(fault: &str) -> Option<Transient> {
    const SIGNS: [(&str, Transient); 9] = [
        ("could not be found in the cluster or as CRDs", Transient::UnknownKind),
        ("no matches for kind", Transient::UnknownKind),
        ("connection refused", Transient::Unreachable),
        ("connection reset", Transient::Unreachable),
        ("i/o timeout", Transient::Unreachable),
        ("TLS handshake timeout", Transient::Unreachable),
        (": EOF", Transient::Unreachable),
        ("unable to handle the request", Transient::Busy),
        ("too many requests", Transient::Busy),
    ];
    let by_sign = || SIGNS.iter().find(|(sign, _)| fault.contains(sign)).map(|(_, why)| *why);
    Transient::of_admission(fault)
        .or_else(|| if fault.contains("denied") { None } else { by_sign() })
}
