//! What `unsafe-change` says of generated changes, held against what the controllers' models do.

use std::time::Duration;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::changes::Policy;
use super::controllers::{Model, Synced};
use super::scenario::{on_a_paused_clock, seeds};
use crate::change::Revision;
use crate::change::replay::{Order, fewest_commits, risks};
use crate::config::{Config, Key};
use crate::finding::Severity;
use crate::krm::{Form, Input, Package, RelPath, Source};
use crate::live;
use crate::rules::{self, Context, RuleSet};

/// Two pods can be a second and a half apart, and an API server loads a binding within a second.
const A_MOMENT: Duration = Duration::from_millis(2500);
/// Synced data takes twelve seconds at most.
const UNTIL_AT_REST: Duration = Duration::from_secs(15);

/// A constraint that only warns and needs a bridge, a copy in a late wave, and an edge to what goes.
const RARE: [u64; 4] = [5399, 5681, 6028, 7097];

const MODELS: [Model; 5] = [
    Model::Flux,
    Model::ArgoCd { prunes_last: true, is_server_side: false },
    Model::ConfigSync,
    Model::ArgoCd { prunes_last: false, is_server_side: false },
    Model::ArgoCd { prunes_last: true, is_server_side: true },
];

/// The objects as gatefold reads them from a file, which has to pass `check` once it is rendered.
fn committed(objects: &[Value], model: Model) -> Result<(Revision, Order), String> {
    let mut objects = objects.to_vec();
    let applier = match model {
        Model::Flux => "flux",
        Model::ConfigSync => "config-sync",
        Model::ArgoCd { prunes_last, is_server_side } => {
            let options = [
                ("PruneLast=true", prunes_last),
                ("PrunePropagationPolicy=background", prunes_last),
                ("ServerSideApply=true", is_server_side),
            ];
            let options: Value = options.into_iter().filter(|it| it.1).map(|it| it.0).collect();
            objects.push(json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
                "metadata": {"name": "policy", "annotations": {"config.kubernetes.io/local-config": "true"}},
                "spec": {"source": {"path": "policy"}, "syncPolicy": {"automated": {"prune": true}, "syncOptions": options}}}));
            "argocd"
        }
    };
    let text: String = objects.iter().map(|object| format!("---\n{object}\n")).collect();
    let source =
        Source::parse("all.yaml".into(), RelPath::new("all.yaml"), text.into_bytes()).unwrap();
    let (input, mut config) = (Input::new(Form::Folder, vec![source]), Config::default());
    config.set(Key::Applier, applier).and(config.set(Key::FluxPath, "policy")).unwrap();
    let (package, config) = (Package::read(&input).unwrap(), config.under(RuleSet::Checking));
    let cx = Context::new(&package, &config);
    if let Some(error) =
        rules::run(&cx).findings.iter().find(|it| it.severity == Severity::Error && !it.is_fix)
    {
        return Err(format!("{}: {}", error.rule, error.message));
    }
    Ok((Revision::of(&cx.graph, false), Order::of(&cx.graph).unwrap()))
}

/// Syncs each of `revisions` in turn, the first as the old policy. An error says what went wrong.
fn follow(seed: u64, model: Model, revisions: &[&Revision]) -> Result<(), String> {
    let (first, last, none) = (revisions[0], revisions[revisions.len() - 1], Revision::default());
    on_a_paused_clock(seed, async {
        let at_rest = async |revision| {
            let mut cluster = Synced::new(seed);
            assert!(cluster.sync(model, &none, revision).await, "{}", cluster.world.log.join("\n"));
            cluster.pass(UNTIL_AT_REST).await;
            cluster
        };
        let new = at_rest(last).await.denied();
        let mut cluster = at_rest(first).await;
        (cluster.ends, cluster.world.log) = (Some([cluster.denied(), new]), Vec::new());
        let mut has_ended = true;
        for pair in revisions.windows(2) {
            has_ended &= cluster.sync(model, pair[0], pair[1]).await;
            cluster.pass(UNTIL_AT_REST).await;
        }
        let fault = match () {
            () if !has_ended => "a sync does not end".to_owned(),
            () if cluster.longest_gap > A_MOMENT => {
                format!("a verdict is wrong for {:?}", cluster.longest_gap)
            }
            () if cluster.denied() != new => "it ends with other verdicts".to_owned(),
            () if !cluster.world.gatekeeper.ghosts(&cluster.world.objects).is_empty() => {
                "a deleted constraint lives on".to_owned()
            }
            () => return Ok(()),
        };
        Err(format!("{fault}\n{}", cluster.world.log.join("\n")))
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    /// `check` has something else against one of the two.
    Invalid,
    Passed,
    /// With whether the one commit did have a gap.
    Stopped(bool),
}

fn play(seed: u64) -> Result<Outcome, String> {
    let (mut rng, model) = (fastrand::Rng::with_seed(seed), MODELS[seed as usize % MODELS.len()]);
    let old = Policy::new(&mut rng).edited(&mut rng);
    let [old, new] =
        [&old, &old.edited(&mut rng)].map(|policy| committed(&policy.objects(false), model));
    let (Ok((from, _)), Ok((to, order))) = (old, new) else { return Ok(Outcome::Invalid) };
    let (found, in_one) = (risks(&from, &to, order), follow(seed, model, &[&from, &to]));
    if found.is_empty() {
        return in_one.map(|()| Outcome::Passed).map_err(|fault| format!("it passes, but {fault}"));
    }
    let commits = fewest_commits(&from, &to, order, &found)
        .ok_or_else(|| format!("no commits for {found:?}"))?;
    let words: Vec<_> = commits.iter().map(|commit| commit.edits.join("; ")).collect();
    let mut revisions = vec![from];
    for commit in &commits {
        let objects: Vec<_> = commit.revision.iter().map(|(_, it)| it.object.clone()).collect();
        let (revision, _) = committed(&objects, model)
            .map_err(|error| format!("a commit fails check: {error}\n{words:#?}"))?;
        if let Some(risk) = risks(&revisions[revisions.len() - 1], &revision, order).first() {
            return Err(format!("a commit is unsafe itself: {}\n{words:#?}", risk.text));
        }
        revisions.push(revision);
    }
    assert!(
        revisions[commits.len()]
            .iter()
            .all(|(id, it)| to.get(id).is_some_and(|own| live::same(&own.object, &it.object)))
    );
    let followed = follow(seed, model, &revisions.iter().collect::<Vec<_>>());
    followed
        .map(|()| Outcome::Stopped(in_one.is_err()))
        .map_err(|fault| format!("in its commits, {fault}\n{words:#?}"))
}

#[test]
fn under_each_controller_what_passes_has_no_gap_and_neither_have_the_commits_for_what_does_not() {
    let named = |seed| {
        play(seed).map_err(|fault| {
            format!("seed {seed}, {:?}: {fault}", MODELS[seed as usize % MODELS.len()])
        })
    };
    let (outcomes, faults): (Vec<_>, Vec<_>) =
        seeds(5000..5300).into_par_iter().chain(RARE).map(named).partition(Result::is_ok);
    let faults: Vec<_> = faults.into_iter().filter_map(Result::err).collect();
    let titles: Vec<_> = faults.iter().filter_map(|fault| fault.lines().next()).collect();
    assert!(faults.is_empty(), "{}\n\n{}", faults[0], titles.join("\n"));
    let count = |wanted| outcomes.iter().filter(|it| **it == Ok(wanted)).count();
    let [invalid, passed, with_gap, without] =
        [Outcome::Invalid, Outcome::Passed, Outcome::Stopped(true), Outcome::Stopped(false)]
            .map(count);
    println!(
        "{passed} passed, {with_gap} stopped with a gap, {without} stopped with none that a probe shows, {invalid} invalid"
    );
    // The models do show gaps, and the rule does not get by with stopping everything.
    assert!(
        outcomes.len() == RARE.len() + 1
            || (with_gap > without && passed > with_gap && invalid < passed)
    );
}
