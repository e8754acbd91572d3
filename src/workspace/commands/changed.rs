//! `check`, `lint` and `render`: the findings about the change from a base.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::finding::Finding;
use crate::rules::{self, Context, RuleSet};
use crate::store::MANIFEST;
use crate::workspace::base::{Base, BaseChoice, Comparison, Reach};
use crate::workspace::read::label;
use crate::workspace::{Listener, Loaded, Settings, find};

/// The names of the bases that were used.
pub type Bases = IndexSet<String>;

pub fn judge(
    paths: &[PathBuf],
    choice: &BaseChoice,
    reach: Reach,
    settings: &Settings,
    listener: &mut dyn Listener,
) -> anyhow::Result<Bases> {
    let ((files, others), mut bases) = (find::files_and_others(paths), Bases::new());
    let groups = others
        .into_iter()
        .map(|path| (path, None))
        .chain(files.first().map(|first| (*first, Some(&files))));
    for (path, files) in groups {
        let Some(base) = Base::find(choice, path, listener)? else { continue };
        if files.is_none() && !path.is_dir() {
            anyhow::bail!(
                "a stream can be read only once; to compare it with a base, use `gatefold diff - --base`"
            );
        }
        let comparison = match files {
            Some(files) => Comparison::of_files(files, &base, settings),
            None => Comparison::of(path, &base, reach, settings),
        };
        let Some(comparison) = readable(comparison, &base, listener)? else { continue };
        for pair in &comparison.pairs {
            let Some(target) = &pair.target else { continue };
            let loaded = target.load(&settings.unsplit())?.under(RuleSet::Checking);
            let findings = rules::run_on_change(&loaded.context(), &comparison.review(pair, &[]));
            listener.findings(&findings, &loaded.package);
        }
        tell_unread(&comparison, &base, listener);
        bases.insert(base.name);
    }
    Ok(bases)
}

/// For a package that is about to be written to `output`, or in place. Also names the base.
pub fn before_rendering(
    (loaded, cx): (&Loaded<'_>, &Context<'_>),
    (path, output): (&Path, Option<&Path>),
    base: Option<&Base>,
    settings: &Settings,
    listener: &mut dyn Listener,
) -> anyhow::Result<(Vec<Finding>, Option<String>)> {
    let is_output = |place: &PathBuf| place.join(MANIFEST).is_file();
    let earlier_output = output.map(Path::to_owned).filter(is_output);
    let on_disk = earlier_output
        .map(|it| Base::of_folder(format!("the earlier output in {}", label(&it)), &it, path));
    // What a controller applies is the output, if that is committed.
    let committed = |base: &Base| {
        let output = output.filter(|_| base.is_a_revision()).and_then(|it| base.place_of(it).ok());
        output.filter(is_output).map_or_else(|| base.place_of(path), Ok)
    };
    let mut candidates = base.into_iter().chain(&on_disk).map(|base| (base, committed(base)));
    let has_it = |(base, place): &(&Base, anyhow::Result<PathBuf>)| {
        base.is_asked_for || on_disk.is_none() || place.as_ref().is_ok_and(|it| it.exists())
    };
    let Some((base, earlier)) = candidates.find(has_it) else { return Ok((Vec::new(), None)) };
    let comparison =
        earlier.and_then(|earlier| Comparison::of_loaded(loaded, path, &earlier, base, settings));
    let Some(comparison) = readable(comparison, base, listener)? else {
        return Ok((Vec::new(), None));
    };
    let reviews = comparison.pairs.iter().map(|pair| comparison.review(pair, &[]));
    let findings = reviews.flat_map(|review| rules::run_on_change(cx, &review)).collect();
    tell_unread(&comparison, base, listener);
    Ok((findings, Some(base.name.clone())))
}

/// A base that was broken must not stop the commit that mends it, unless it was asked for.
fn readable(
    comparison: anyhow::Result<Comparison>,
    base: &Base,
    listener: &mut dyn Listener,
) -> anyhow::Result<Option<Comparison>> {
    comparison.map(Some).or_else(|error| {
        let message = format!("cannot compare with {}: {}", base.name, base.explain(&error));
        if base.is_asked_for {
            anyhow::bail!(message);
        }
        listener.remark(&format!("warning: {message}"));
        Ok(None)
    })
}

fn tell_unread(comparison: &Comparison, base: &Base, listener: &mut dyn Listener) {
    for (path, why) in &comparison.unread {
        listener.remark(&format!("warning: the change to {} is not judged: {why}", path.display()));
    }
    for error in comparison.unread_suites() {
        listener.remark(&format!(
            "warning: the change is judged without some suites: {}",
            base.explain(error)
        ));
    }
}
