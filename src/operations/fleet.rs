//! Which packages a PATH stands for, and the cluster that each belongs to.

use std::path::Path;

use anyhow::bail;
use indexmap::{IndexMap, IndexSet};

use crate::finding::listing;
use crate::workspace::{Member, Repository, package_name};

/// A package and its cluster, as a report names them.
#[derive(Clone)]
pub struct Place {
    pub context: String,
    /// `None` for the cluster's own policy.
    pub package: Option<String>,
}

/// The work of a command, on packages or else on clusters alone.
pub enum Fleet<T> {
    /// With no context, the current one counts.
    One(T, Option<String>),
    /// In the order of their listing.
    Several(Vec<(T, Place)>),
}

impl Fleet<Member> {
    /// `asked` is the context that was given on the command line.
    pub fn at(path: &Path, asked: Option<&str>) -> anyhow::Result<Self> {
        let mut listed = Repository::around(path)?.listings(path)?;
        let is_a_package = listed.iter().any(|it| it.path == path);
        listed.retain(|it| !is_a_package || it.path == path);
        if listed.iter().all(|it| it.contexts.is_empty()) {
            return Ok(Self::One(Member::at(path)?, asked.map(str::to_owned)));
        }
        refuse_other_clusters(&listed, asked)?;
        let mut all: Vec<_> = (listed.into_iter())
            .filter_map(|mut member| Some((member.contexts.pop()?, member)))
            .filter(|(context, _)| asked.is_none_or(|asked| asked == context))
            .collect();
        if is_a_package && all.len() == 1 {
            let (context, member) = all.remove(0);
            return Ok(Self::One(member, Some(context)));
        } else if is_a_package && !path.is_dir() && !path.is_file() {
            let contexts = listing(all.iter().map(|(context, _)| context), "or");
            bail!("a stream can be read only once; give --context {contexts}");
        }
        let placed = all.into_iter().map(|(context, member)| {
            let package = Some(package_name(&member.path));
            (member, Place { context, package })
        });
        Ok(Self::Several(placed.collect()))
    }

    /// Fails if `flag`, which names the owner of a package's objects, would name two in one context.
    pub fn refuse_to_share(&self, flag: &str) -> anyhow::Result<()> {
        let Self::Several(all) = self else { return Ok(()) };
        let mut seen = IndexMap::new();
        for (member, Place { context, .. }) in all {
            if let Some(other) = seen.insert(context, &member.path) {
                bail!(
                    "{} and {} both belong to {context}, and under one {flag} each would prune the other; name one of them",
                    package_name(other),
                    package_name(&member.path)
                );
            }
        }
        Ok(())
    }

    pub fn of_packages(self) -> Fleet<Option<Member>> {
        match self {
            Self::One(member, context) => Fleet::One(Some(member), context),
            Self::Several(all) => {
                Fleet::Several(all.into_iter().map(|(it, place)| (Some(it), place)).collect())
            }
        }
    }
}

impl Fleet<Option<Member>> {
    /// With no PATH: the cluster that was asked for, or else those of the packages here.
    pub fn of_clusters(asked: Option<&str>) -> anyhow::Result<Self> {
        let here = Path::new(".");
        if asked.is_some() {
            return Ok(Self::One(None, asked.map(str::to_owned)));
        }
        let listed = Repository::around(here)?.listings(here)?;
        let is_a_package = listed.iter().all(|it| it.path == here);
        let mut contexts: IndexSet<_> = listed.into_iter().flat_map(|it| it.contexts).collect();
        if contexts.len() <= usize::from(is_a_package) {
            return Ok(Self::One(None, contexts.pop()));
        }
        let placed = contexts.into_iter().map(|context| (None, Place { context, package: None }));
        Ok(Self::Several(placed.collect()))
    }
}

/// Whichever context happens to be current is no place for one package among those of a fleet.
fn refuse_other_clusters(listed: &[Member], asked: Option<&str>) -> anyhow::Result<()> {
    let mut contexts = IndexMap::<_, IndexSet<&str>>::new();
    for member in listed {
        contexts.entry(&member.path).or_default().extend(member.contexts.iter().map(|it| &**it));
    }
    for (path, own) in &contexts {
        let path = package_name(path);
        if own.is_empty() {
            bail!("gatefold.toml gives {path} no context; give it one, or name one package");
        } else if let Some(asked) = asked.filter(|asked| !own.contains(asked)) {
            let or_name = if contexts.len() > 1 { ", or name one package" } else { "" };
            bail!(
                "by gatefold.toml, {path} belongs to the context {} and not to {asked}; leave out --context{or_name}",
                listing(own, "and")
            );
        }
    }
    Ok(())
}
