//! The steps of a forecast that has a base, and no cluster.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::outcome::{Forecast, Forecasts, Shifts};
use crate::change::Review;
use crate::change::effect::Sample;
use crate::deploy::Diff;
use crate::engine::judge::placed;
use crate::gatekeeper::code::Engine;
use crate::testing::{Manifests, Packages};
use crate::workspace::base::{Base, BaseChoice, Comparison, Reach};
use crate::workspace::{Listener, Loaded, Settings, commands, label, package_name};

pub struct BaseRequest<'r> {
    pub path: &'r Path,
    pub base: &'r str,
    pub objects: &'r [PathBuf],
    /// For those of the objects that name none. It may be empty.
    pub namespace: &'r str,
    pub settings: &'r Settings,
}

pub fn from_base(
    request: &BaseRequest<'_>,
    listener: &mut dyn Listener,
    shifts: &mut dyn Shifts,
) -> anyhow::Result<Forecasts> {
    let path = request.path;
    let base = Base::find(&BaseChoice::Named(request.base.to_owned()), path, listener)?
        .context("there is no base")?;
    if !path.exists()
        && path != Path::new("-")
        && !(base.is_a_revision() && base.place_of(path)?.exists())
    {
        bail!("cannot read {}: it is not there, and was not in the base", path.display());
    }
    let comparison =
        Comparison::of(path, &base, Reach::Everything, request.settings).map_err(|error| {
            anyhow::anyhow!("cannot compare with {}: {}", base.name, base.explain(&error))
        })?;
    if let Some((_, why)) = comparison.unread.iter().find(|(place, _)| place == path) {
        bail!("cannot compare {} with {}: {why}", path.display(), base.name);
    }
    let (objects, mut packages) = (objects(request, listener)?, Vec::new());
    for pair in &comparison.pairs {
        let Review { weakenings, effect, unsafe_changes, .. } = comparison.review(pair, &objects);
        let name = package_name(&pair.path);
        effect.shifts.into_iter().for_each(|shift| shifts.add(packages.len(), Some(&name), shift));
        packages.push(Forecast {
            package: Some(name),
            diff: Diff { changes: pair.changes.clone(), ..Diff::default() },
            weakenings,
            unsafe_changes,
            judged: effect.judged,
            gaps: effect.gaps,
            unknown: effect.unknown,
        });
    }
    let suites = comparison
        .unread_suites()
        .iter()
        .map(|error| ("the suites".to_owned(), base.explain(error)));
    let unread = comparison
        .unread
        .iter()
        .map(|(place, why)| (label(place), why.clone()))
        .chain(suites)
        .collect();
    Ok(Forecasts {
        base: Some(base.name),
        packages,
        unread,
        is_partial: comparison.has_a_broken_file,
    })
}

fn objects(request: &BaseRequest<'_>, listener: &mut dyn Listener) -> anyhow::Result<Vec<Sample>> {
    let targets = commands::objects_to_judge(request.objects, listener)?;
    let loaded = commands::load_to_judge(&targets, &Settings::default())?;
    let graphs: Vec<_> = loaded.iter().map(Loaded::graph).collect();
    let manifests = Manifests::new(&Packages::default(), &graphs, request.namespace, Engine::Cel);
    let samples = manifests.subjects().map(|(object, namespace, source)| Sample {
        object: placed(object, namespace),
        file: source.label.clone(),
        inventory: None,
    });
    Ok(samples.collect())
}
