//! Tells a Helm chart on disk.

use std::fs;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::config::Stage;
use crate::krm::{helm, kptfile};

/// A chart that an earlier gatefold split is a package now, until it is joined.
pub fn is_at(folder: &Path) -> bool {
    folder.join(helm::CHART_FILE).is_file() && !is_split(folder)
}

pub fn is_split(folder: &Path) -> bool {
    let has_kptfile =
        |stage: &Stage| folder.join(<&str>::from(stage)).join(kptfile::FILE_NAME).is_file();
    Stage::BOTH.iter().all(has_kptfile)
}

/// The chart whose templates, CRDs or subcharts `path` is among.
pub fn holding(path: &Path) -> Option<PathBuf> {
    let real = fs::canonicalize(path).ok()?;
    let is_part =
        |part: &&Path| ["templates", "crds", "charts"].iter().any(|name| part.ends_with(name));
    real.ancestors()
        .filter(is_part)
        .filter_map(Path::parent)
        .find(|above| is_at(above))
        .map(Path::to_owned)
}

/// Whether a template may call `lookup`. Of a packed subchart that cannot be seen.
pub fn may_look_up(chart: &Path) -> bool {
    let calls = regex::Regex::new(r"\{\{[^}]*\blookup\b");
    let files =
        WalkBuilder::new(chart).standard_filters(false).follow_links(true).build().flatten();
    files.map(ignore::DirEntry::into_path).any(|file| {
        file.extension().is_some_and(|extension| extension == "tgz")
            || fs::read_to_string(&file)
                .is_ok_and(|text| calls.iter().any(|calls| calls.is_match(&text)))
    })
}
