//! `test --objects`, by packages or by a cluster's policy.

use std::path::{Path, PathBuf};

use anyhow::bail;

use super::connection::{Access, Connection};
use super::fleet::Fleet;
use super::policies::with_policies;
use super::watcher::Watcher;
use crate::change::effect::Gap;
use crate::cluster::Session;
use crate::finding::{counted, listing};
use crate::forecast::{LiveTest, Overlay, with_live_policy};
use crate::gatekeeper::code::Engine;
use crate::testing::{Fate, Judging, Manifests, Outcome, named};
use crate::workspace::{Loaded, Member, Settings, commands};

pub struct ObjectsRequest<'r> {
    pub policies: &'r [PathBuf],
    pub objects: &'r [PathBuf],
    /// For the objects that name none.
    pub namespace: Option<&'r str>,
    pub engine: Engine,
    pub explains: bool,
    pub settings: &'r Settings,
    /// Set if the policy is a cluster's.
    pub live: Option<Access>,
}

/// `report` takes the verdicts as they come.
pub fn judge_objects<W: Watcher>(
    request: &ObjectsRequest<'_>,
    watcher: W,
    report: impl FnOnce(&mut Judging<'_, '_>) -> anyhow::Result<()>,
) -> anyhow::Result<Outcome> {
    let ObjectsRequest { policies, objects, namespace, engine, settings, .. } = *request;
    if policies.iter().chain(objects).filter(|path| *path == Path::new("-")).count() > 1 {
        bail!("stdin can be read only once; give the policies or the objects as a path");
    }
    let (members, context) = request.members()?;
    with_policies(members, settings, &mut { watcher }, |packages, config| {
        let targets = commands::objects_to_judge(objects, &mut { watcher })?;
        let loaded = commands::load_to_judge(&targets, &Settings::default())?;
        let manifests = &Vec::from_iter(loaded.iter().map(Loaded::graph));
        let Some(access) = &request.live else {
            let all = Manifests::new(packages, manifests, namespace.unwrap_or_default(), engine);
            return request.judge::<W>(all, &[], &named(policies), report);
        };
        let overlay = Overlay::new(packages, config);
        let test = LiveTest { packages, overlay, manifests, namespace, engine };
        let work = async |session: &Session<'_>| {
            with_live_policy(session, &test, |all, gaps| {
                request.judge::<W>(all, gaps, "the cluster", report)
            })
            .await
        };
        Connection::new(access, context, watcher).session(None, work)?
    })
}

impl ObjectsRequest<'_> {
    /// The packages of the policy, and the one cluster that they are laid over.
    fn members(&self) -> anyhow::Result<(Vec<Member>, Option<String>)> {
        let mut context = self.live.as_ref().and_then(|access| access.context.clone());
        let members = self.policies.iter().map(|path| {
            if self.live.is_none() {
                return Member::at(path);
            }
            match Fleet::at(path, context.as_deref())? {
                Fleet::One(member, own) => {
                    context = own;
                    Ok(member)
                }
                Fleet::Several(all) => bail!(
                    "--live takes one package of one cluster: name it, and give --context {}",
                    listing(all.iter().map(|(_, place)| &place.context), "or")
                ),
            }
        });
        Ok((members.collect::<Result<_, _>>()?, context))
    }

    /// `origin` is where the policy is from.
    fn judge<W: Watcher>(
        &self,
        mut manifests: Manifests<'_>,
        gaps: &[Gap],
        origin: &str,
        report: impl FnOnce(&mut Judging<'_, '_>) -> anyhow::Result<()>,
    ) -> anyhow::Result<Outcome> {
        if manifests.passed_over > 0 {
            let count = counted(manifests.passed_over, "object");
            W::say(&format!("skipped {count} that a .krmignore hides or that only a tool reads"));
        }
        if manifests.constraints().len() == 0 && gaps.is_empty() {
            match manifests.reshapes() {
                true if self.explains => {}
                true => bail!(
                    "found no constraint in {origin}; --explain shows what is mutated and generated"
                ),
                false => bail!("found no constraint in {origin}"),
            }
        }
        if manifests.objects() == 0 {
            bail!("found no object in {}", named(self.objects));
        }
        if self.explains {
            manifests.explain();
        }
        let mut judging = Judging::new(&manifests, gaps);
        report(&mut judging)?;
        let totals = judging.finish();
        if totals.count(Fate::Unjudged) > 0 && manifests.homeless() > 0 {
            W::say("note: some objects name no namespace; --namespace gives them one");
        }
        Ok(totals.outcome())
    }
}
