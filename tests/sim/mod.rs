//! The real deploy against a simulated cluster, on a paused clock: generated changes, with trouble
//! at each write in turn. A failure names its seed, and `SEED=N` replays just that change.

#[path = "../support/changes.rs"]
mod changes;
mod client;
mod controllers;
mod fields;
mod gatekeeper;
mod gitops;
mod scenario;
mod tools;
mod verdicts;
mod world;

use std::ops::Range;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::change::{self, Action, Goal, Lag, Next, Snapshot, Write};
use crate::deploy::Decide;
use crate::gatekeeper::Class;
use changes::Policy;
use scenario::{OWNERS, Owner, Scenario, Trouble, with_version};

fn with_change<T>(seed: u64, work: impl FnOnce(Scenario<'_>) -> T) -> T {
    let (mut rng, owner) = (fastrand::Rng::with_seed(seed), OWNERS[seed as usize % OWNERS.len()]);
    let old = Policy::new(&mut rng).edited(&mut rng);
    let new = old.edited(&mut rng);
    with_version(owner, &old.objects(owner == Owner::Kpt), &old.objects(false), |old| {
        with_version(owner, &new.objects(owner == Owner::Kpt), &new.objects(false), |new| {
            work(Scenario::new(seed, owner, old, new))
        })
    })
}

fn with_pair<T>(
    old: &[Value],
    new: &[Value],
    owner: Owner,
    work: impl FnOnce(Scenario<'_>) -> T,
) -> T {
    with_version(owner, old, old, |old| {
        with_version(owner, new, new, |new| work(Scenario::new(0, owner, old, new)))
    })
}

fn at_every_write(seeds: Range<u64>, troubles: &[Trouble]) {
    for_each_change(seeds, |scenario| {
        let writes = scenario.play(None, false)?;
        for (at, &trouble) in (1..=writes).flat_map(|at| troubles.iter().map(move |it| (at, it))) {
            scenario.play(Some((at, trouble)), at % 2 == 0)?;
        }
        Ok(writes * troubles.len())
    });
}

/// `play` gives the number of its troubled runs.
fn for_each_change(seeds: Range<u64>, play: impl Fn(Scenario<'_>) -> Result<usize, String> + Sync) {
    let seeds = scenario::seeds(seeds);
    let play = |seed| with_change(seed, &play);
    let (runs, faults): (Vec<_>, Vec<_>) =
        seeds.clone().into_par_iter().map(play).partition(Result::is_ok);
    let faults: Vec<_> = faults.into_iter().filter_map(Result::err).collect();
    let titles: Vec<_> =
        faults.iter().map(|fault| fault.lines().take(2).collect::<Vec<_>>().join(": ")).collect();
    assert!(faults.is_empty(), "{}\n\n{}", faults[0], titles.join("\n"));
    let runs: usize = runs.into_iter().flatten().sum();
    println!("{} changes, {runs} runs with trouble", seeds.count());
    assert!(runs > 0);
}

#[test]
fn a_kill_after_any_write_leaves_no_gap_and_the_next_run_finishes_or_reverts() {
    for_each_change(0..201, |scenario| scenario.kill_everywhere());
}

#[test]
fn a_signal_after_any_write_leaves_one_whole_policy_and_nothing_temporary() {
    at_every_write(1000..1030, &[Trouble::Signal]);
}

#[test]
fn a_refusal_of_any_write_leaves_no_gap() {
    at_every_write(2000..2024, &[Trouble::RefuseOnce, Trouble::RefuseForGood]);
}

#[test]
fn a_second_run_that_starts_at_any_write_opens_no_gap() {
    at_every_write(3000..3015, &[Trouble::SecondRun(false), Trouble::SecondRun(true)]);
}

#[test]
fn what_a_controller_puts_back_is_neither_overruled_nor_called_deployed() {
    at_every_write(4000..4030, &[Trouble::Controller]);
}

fn with_writes(step: Next, edit: impl Fn(Write) -> Write) -> Next {
    match step {
        Next::Write(phase, writes) => Next::Write(phase, writes.into_iter().map(edit).collect()),
        step => step,
    }
}

fn without(lag: Lag, live: &Snapshot, goal: &Goal) -> Next {
    let mut live = live.clone();
    live.lags.remove(&lag);
    change::next(&live, goal)
}

/// Takes each pause for made, and does not make it.
fn without_pauses(live: &Snapshot, goal: &Goal) -> Next {
    let mut live = live.clone();
    loop {
        match change::next(&live, goal) {
            Next::Write(_, writes) if writes[0].action == Action::Pause => {
                let silence = |write: &Write| {
                    live.objects.get_mut(&write.id).unwrap().object["spec"]["enforcementAction"] =
                        "dryrun".into();
                };
                writes.iter().for_each(silence);
            }
            step => return step,
        }
    }
}

#[test]
fn each_planted_fault_is_caught() {
    let faults: [(&str, Decide<'_>); 7] = [
        ("no trial", &|live, goal| change::next(live, &Goal { is_direct: true, ..goal.clone() })),
        ("no pause", &without_pauses),
        ("no wait for the old schema to end", &|live, goal| without(Lag::Schema, live, goal)),
        ("no wait for synced data", &|live, goal| without(Lag::Sync, live, goal)),
        ("no wait for the pods", &|live, goal| {
            let mut live = live.clone();
            live.objects
                .iter_mut()
                .for_each(|(id, it)| it.is_in_force |= id.class() != Class::Template);
            change::next(&live, goal)
        }),
        ("settings narrowed first", &|live, goal| {
            with_writes(change::next(live, goal), |write| match write.action {
                Action::Widen(_) => Write { action: Action::Apply, ..write },
                _ => write,
            })
        }),
        ("mutators changed in place", &|live, goal| {
            with_writes(change::next(live, goal), |write| match write.action {
                Action::Copy(_, real) if real.class() == Class::Mutator => {
                    Write::new(&real, Action::Apply)
                }
                _ => write,
            })
        }),
    ];
    for (name, decide) in faults {
        let breach = (0..201).find_map(|seed| {
            let played =
                with_change(seed, |scenario| scenario.deciding_by(decide).play(None, false));
            played.err().filter(|fault| {
                fault.starts_with("both policies") || fault.starts_with("neither policy")
            })
        });
        assert!(breach.is_some(), "{name} went unnoticed");
    }
}

fn generated(seed: u64) -> Vec<Value> {
    Policy::new(&mut fastrand::Rng::with_seed(seed)).objects(false)
}

#[test]
fn new_parameters_for_one_constraint_take_one_write_and_no_change_takes_none() {
    for seed in 0..12 {
        let (old, mut new) = (generated(seed), generated(seed));
        assert_eq!(with_pair(&old, &old, Owner::Set, |it| it.play(None, false)), Ok(0));
        new.last_mut().unwrap()["spec"]["parameters"]["names"] = json!(["n0", "other"]);
        assert_eq!(with_pair(&old, &new, Owner::Set, |it| it.play(None, false)), Ok(1));
    }
}

#[test]
fn a_policy_that_denies_its_own_rollback_is_rolled_back() {
    let code =
        "package p\nviolation[{\"msg\": \"no\"}] { not input.review.object.metadata.labels.app }";
    let template = json!({"apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "metadata": {"name": "app"},
        "spec": {"crd": {"spec": {"names": {"kind": "App"}}}, "targets": [{"target": "admission.k8s.gatekeeper.sh", "rego": code}]}});
    let constraint = |kinds: Value| json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "App", "metadata": {"name": "app"}, "spec": {"match": {"kinds": kinds}}});
    let everything = constraint(
        json!([{"apiGroups": ["constraints.gatekeeper.sh", "templates.gatekeeper.sh"], "kinds": ["*"]}]),
    );
    let only_pods = constraint(json!([{"apiGroups": [""], "kinds": ["Pod"]}]));
    // This one lets the deploy's writes through, and denies those that Gatekeeper then makes.
    let crds = constraint(json!([{"apiGroups": ["apiextensions.k8s.io"], "kinds": ["*"]}]));
    let goods = [vec![template.clone()], vec![template.clone(), only_pods]];
    // The constraint goes, or it changes; and other policy comes back too, which it denies.
    for (bad, good) in
        [everything, crds].into_iter().flat_map(|bad| goods.clone().map(|it| (bad.clone(), it)))
    {
        let bad = [template.clone(), bad];
        let good = [good, generated(1)].concat();
        let played =
            with_pair(&bad, &good, Owner::Set, |it| it.promising_nothing().play(None, false));
        assert!(played.is_ok(), "{}", played.unwrap_err());
    }
}
