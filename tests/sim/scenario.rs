//! A package that is live, a second version of it, and what can befall the run between them.

use std::cell::RefCell;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::client::{Client, Mishap};
use super::verdicts::{Held, Probes};
use super::world::{Promise, World};
use crate::applier::{HELM, KPT, KUBECTL};
use crate::change::{self, trial};
use crate::cluster::{Event, Request, Session};
use crate::config::Config;
use crate::deploy::{Decide, Failure, Options, Plan, Release, deploy_by};
use crate::gatekeeper::Class;
use crate::krm::{Form, Input, Package, RelPath, Source};
use crate::live::{self, LiveId};
use crate::rules::Context;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    Set,
    Kpt,
    Helm,
}

pub const OWNERS: [Owner; 3] = [Owner::Set, Owner::Kpt, Owner::Helm];

pub struct Version<'v> {
    plan: &'v Plan<'v>,
    /// With all values filled in.
    pub objects: &'v [Value],
}

/// `written` is the package as it is in its files.
pub fn with_version<T>(
    owner: Owner,
    written: &[Value],
    objects: &[Value],
    work: impl FnOnce(&Version<'_>) -> T,
) -> T {
    let inventory = json!({"apiVersion": "kpt.dev/v1alpha1", "kind": "ResourceGroup", "metadata": {
        "name": "inventory", "namespace": "default", "labels": {"cli-utils.sigs.k8s.io/inventory-id": "test"},
    }});
    let all = written.iter().chain((owner == Owner::Kpt).then_some(&inventory));
    let text: String = all.map(|object| format!("---\n{object}\n")).collect();
    let source =
        Source::parse("all.yaml".into(), RelPath::new("all.yaml"), text.into_bytes()).unwrap();
    let (input, config) = (Input::new(Form::Folder, vec![source]), Config::default());
    let package = Package::read(&input).unwrap();
    let cx = Context::new(&package, &config);
    let with = match owner {
        Owner::Set => &KUBECTL,
        Owner::Kpt => &KPT,
        Owner::Helm => &HELM,
    };
    work(&Version { plan: &Plan::new(&cx.graph, &cx.layout, Some(with)), objects })
}

/// What befalls a run at one of its writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    Signal,
    RefuseOnce,
    RefuseForGood,
    /// With whether it deploys the old version.
    SecondRun(bool),
    /// It puts one object back as the old version has it.
    Controller,
}

pub struct Scenario<'s> {
    pub owner: Owner,
    pub old: &'s Version<'s>,
    pub new: &'s Version<'s>,
    pub decide: Decide<'s>,
    seed: u64,
    /// With the old version live, and at rest.
    start: World,
}

/// `SEED=N` takes just that one, and `MORE=10` ten times as many.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let more = usual.start..usual.start + (usual.end - usual.start) * number("MORE").unwrap_or(1);
    number("SEED").map_or(more, |seed| seed..seed + 1)
}

pub fn on_a_paused_clock<T>(seed: u64, work: impl Future<Output = T>) -> T {
    // It names the runs.
    fastrand::seed(seed);
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap()
        .block_on(work)
}

async fn rest(world: &RefCell<World>, time: Duration) {
    sleep(time).await;
    world.borrow_mut().advance();
}

impl<'s> Scenario<'s> {
    pub fn new(seed: u64, owner: Owner, old: &'s Version<'s>, new: &'s Version<'s>) -> Self {
        on_a_paused_clock(seed, async {
            let mut scenario =
                Self { owner, old, new, decide: &change::next, seed, start: World::new(seed) };
            let mut verdicts = [(0, 0); 2];
            // The old one goes last, so that it stays.
            for (at, version) in [(1, new), (0, old)] {
                let world = RefCell::new(World::new(seed));
                let result = scenario
                    .run(&Client::new(&world, version.objects, None).0, version, false)
                    .await;
                assert!(result.is_ok(), "{}\n{result:?}", world.borrow().log.join("\n"));
                // Every other change follows hard on the one before.
                rest(&world, Duration::from_secs(if seed.is_multiple_of(2) { 3600 } else { 8 }))
                    .await;
                let mut world = world.into_inner();
                let config = version.objects.iter().find(|it| it["kind"] == "Config");
                let exempt: Probes = config.map_or(0, |it| Held::new(it.clone()).probes);
                verdicts[at] = (world.gatekeeper.denials(&world.objects)[0], exempt);
                world.freeze();
                scenario.start = world;
            }
            let promise =
                Promise { denied: verdicts.map(|it| it.0), exempt: verdicts[0].1 | verdicts[1].1 };
            (scenario.start.promise, scenario.start.log) = (Some(promise), Vec::new());
            scenario
        })
    }

    pub fn deciding_by(self, decide: Decide<'s>) -> Self {
        Self { decide, ..self }
    }

    /// For a change that is known to have a gap.
    pub fn promising_nothing(mut self) -> Self {
        self.start.promise = None;
        self
    }

    async fn run(
        &self,
        client: &Client<'_>,
        version: &Version<'_>,
        force: bool,
    ) -> Result<(), Failure> {
        self.run_until(client, version, force, std::future::pending()).await
    }

    async fn run_until(
        &self,
        client: &Client<'_>,
        version: &Version<'_>,
        force_conflicts: bool,
        signal: impl Future<Output = ()>,
    ) -> Result<(), Failure> {
        let options = Options {
            force_conflicts,
            place: Some("here".to_owned()),
            set: (self.owner == Owner::Set).then(|| "policy".to_owned()),
            prunes: self.owner == Owner::Set,
            release: (self.owner == Owner::Helm)
                .then(|| Release::of_chart(Path::new("policy"), &[])),
            ..Options::default()
        };
        let listener = |event: Event<'_>| client.note(event);
        let mut session = Session::new(client, Duration::from_secs(120), &listener);
        if self.owner == Owner::Helm {
            session = session.for_helm("default");
        }
        let signals = std::pin::pin!(signal.into_stream().fuse());
        let result = deploy_by(self.decide, &session, version.plan, &options, signals).await;
        client.note(
            result
                .as_ref()
                .map_or_else(|failure| format!("error: {failure}"), |()| "deployed".to_owned()),
        );
        result
    }

    /// Plays the change, with `trouble` at one write. What does not end well is resumed, or with
    /// `goes_back` reverted. Gives the number of the first run's writes, or what went wrong.
    pub fn play(
        &self,
        trouble: Option<(usize, Trouble)>,
        goes_back: bool,
    ) -> Result<usize, String> {
        let what = format!("{trouble:?}, going back: {goes_back}");
        self.within(self.start.clone(), 1, &what, async |world| {
            self.play_in(world, trouble, goes_back).await
        })
    }

    /// Kills the change after each of its writes, and resumes or reverts it by turns. Gives their number.
    pub fn kill_everywhere(&self) -> Result<usize, String> {
        let cuts = self.within(self.start.clone(), 1, "undisturbed", async |world| {
            let client = Client::new(world, self.new.objects, None).0;
            client.cuts.replace(Some(Vec::new()));
            self.run(&client, self.new, false).await.map_err(|_| "an undisturbed run failed")?;
            self.is_live(world, self.new).await?;
            Ok(client.cuts.take().unwrap_or_default())
        })?;
        let count = cuts.len();
        for (at, cut) in cuts.into_iter().enumerate() {
            let goes_back = (self.seed as usize / 3 + at).is_multiple_of(2);
            let what = format!("a kill at write {}, going back: {goes_back}", at + 1);
            self.within(cut, 2, &what, async |world| self.resume(world, goes_back, false).await)?;
        }
        Ok(count)
    }

    /// `turn` keeps the names of this run apart from those of the runs before it.
    fn within<T>(
        &self,
        world: World,
        turn: u64,
        what: &str,
        work: impl AsyncFnOnce(&RefCell<World>) -> Result<T, String>,
    ) -> Result<T, String> {
        on_a_paused_clock(self.seed + turn, async {
            let world = RefCell::new(world);
            world.borrow_mut().thaw();
            let result = work(&world).await;
            let world = world.into_inner();
            world.breach.map_or(result, Err).map_err(|fault| {
                let (seed, owner, log) = (self.seed, self.owner, world.log.join("\n"));
                format!("{fault}\nseed {seed}, {owner:?}, {what}\n{log}")
            })
        })
    }

    async fn resume(
        &self,
        world: &RefCell<World>,
        goes_back: bool,
        force: bool,
    ) -> Result<(), String> {
        let version = if goes_back { self.old } else { self.new };
        world.borrow_mut().note("RESUME");
        let resumed = self.run(&Client::new(world, version.objects, None).0, version, force).await;
        resumed.map_err(|_| "the next run failed")?;
        // A run that finds nothing to do cannot know of a binding that is about to be loaded.
        rest(world, Duration::from_secs(1)).await;
        self.is_live(world, version).await
    }

    async fn play_in(
        &self,
        world: &RefCell<World>,
        trouble: Option<(usize, Trouble)>,
        goes_back: bool,
    ) -> Result<usize, String> {
        let mishap = trouble.map(|(at, trouble)| match trouble {
            Trouble::RefuseOnce => (at, Mishap::RefuseOnce),
            Trouble::RefuseForGood => (at, Mishap::RefuseForGood),
            _ => (at, Mishap::Tell),
        });
        let (client, moment) = Client::new(world, self.new.objects, mishap);
        let moment = moment.then(async |heard| {
            if heard.is_err() {
                std::future::pending().await
            }
        });
        let (first, trouble) = (self.run(&client, self.new, false), trouble.map(|(_, it)| it));
        let is_deployed = match trouble {
            Some(Trouble::Signal) => self.run_until(&client, self.new, false, moment).await.is_ok(),
            Some(Trouble::SecondRun(is_old)) => {
                let version = if is_old { self.old } else { self.new };
                let second = moment.then(async |()| {
                    self.run(&Client::new(world, version.objects, None).0, version, false).await
                });
                let (first, second) = futures::join!(first, second);
                if first.is_err() && second.is_err() && !is_old {
                    return Err("neither of two runs of the same package succeeded".to_owned());
                }
                !is_old && first.is_ok() && second.is_ok()
            }
            Some(Trouble::Controller) => {
                let (first, reverted) = futures::join!(
                    first,
                    moment.map(|()| self.revert_one(world, client.writes.get()))
                );
                let is_theirs = |object: &Value| {
                    object["metadata"]["managedFields"].to_string().contains("controller")
                };
                if reverted.is_some_and(|id| {
                    world.borrow().objects.get(&id).is_some_and(|it| !is_theirs(it))
                }) {
                    return Err(
                        "the controller's fields were taken with no --force-conflicts".to_owned()
                    );
                }
                first.is_ok()
            }
            _ => first.await.is_ok(),
        };
        if is_deployed {
            self.is_live(world, self.new).await?;
            return Ok(client.writes.get());
        }
        match trouble {
            None => return Err("an undisturbed run failed".to_owned()),
            Some(Trouble::Signal | Trouble::RefuseOnce) => is_tidy(&world.borrow())?,
            _ => {}
        }
        self.resume(world, goes_back, trouble == Some(Trouble::Controller)).await?;
        Ok(client.writes.get())
    }

    /// A gap that follows is the controller's own.
    fn revert_one(&self, world: &RefCell<World>, turn: usize) -> Option<LiveId> {
        let is_changed = |old: &&Value| {
            self.new
                .objects
                .iter()
                .any(|new| LiveId::of(new) == LiveId::of(old) && new["spec"] != old["spec"])
        };
        let changed: Vec<_> = self.old.objects.iter().filter(is_changed).collect();
        let (object, mut world) = (*changed.get(turn % changed.len().max(1))?, world.borrow_mut());
        let id = LiveId::of(object);
        world.promise = None;
        world.note(format!("CONTROLLER puts back {id}"));
        let request =
            Request::Apply { object, manager: "controller", force: true, is_dry_run: false };
        world.call(&id, request).ok().map(|_| id)
    }

    /// The cluster holds just this version, and at once gives its verdicts, for good.
    async fn is_live(&self, world: &RefCell<World>, version: &Version<'_>) -> Result<(), String> {
        let is_new = std::ptr::eq(version, self.new);
        if let Some(promise) = world.borrow_mut().promise.as_mut() {
            *promise = Promise { denied: [promise.denied[usize::from(is_new)]; 2], exempt: 0 };
        }
        world.borrow_mut().hold_to_the_promise();
        rest(world, Duration::from_secs(60)).await;
        let world = world.borrow();
        is_tidy(&world)?;
        let mut stored: Vec<_> =
            world.objects.iter().filter(|(id, _)| id.class().is_gatekeepers()).collect();
        for object in version.objects {
            let (id, mut spec) = (LiveId::of(object), object["spec"].clone());
            if id.class() == Class::Constraint && spec["enforcementAction"].is_null() {
                spec["enforcementAction"] = "deny".into();
            }
            if !world.objects.get(&id).is_some_and(|it| live::same(&it["spec"], &spec)) {
                return Err(format!(
                    "{id} is not as the package says: {:?}",
                    world.objects.get(&id).map(|it| it["spec"].to_string())
                ));
            }
            stored.retain(|(other, _)| **other != id);
        }
        match (stored.first(), world.gatekeeper.ghosts(&world.objects).first()) {
            (Some((id, _)), _) => Err(format!("{id} is live, and not in the package")),
            (_, Some(ghost)) => Err(format!("a pod enforces {ghost} otherwise than it is stored")),
            _ => Ok(()),
        }
    }
}

fn is_tidy(world: &World) -> Result<(), String> {
    let left = world.objects.iter().find(|(_, it)| trial::is_temporary(it) || trial::is_paused(it));
    left.map_or(Ok(()), |(id, _)| Err(format!("{id} is left temporary or paused")))
}
