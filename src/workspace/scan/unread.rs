//! The files that hold Gatekeeper objects and gave none, so that "clean" does not cover them.

use std::path::Path;
use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use super::tree::{Tree, is_template};
use super::unit::is_among_samples;
use super::{Shape, Unit};
use crate::finding::{Lack, Severity};
use crate::gatekeeper::Class;
use crate::krm::{InputError, Package, RelPath, helm};
use crate::workspace::build::File;
use crate::workspace::label;
use crate::yaml::Position;

/// Prose, and what is only about objects.
const NO_MANIFESTS: [&str; 14] = [
    "adoc", "diff", "html", "ipynb", "log", "markdown", "md", "mdx", "patch", "pdf", "rego", "rst",
    "snap", "svg",
];
/// A larger file is data.
const LARGEST: u64 = 4 << 20;

#[derive(Default)]
pub struct Unread {
    /// Each at its first object.
    pub files: Vec<InputError>,
    /// Unreadable files that are for a templating tool, and hold no policy.
    pub other_templates: usize,
    pub samples: usize,
    /// Templates whose output was checked.
    pub sources: usize,
    /// Also those of what could not be built, which is named already.
    texts: Vec<String>,
}

/// Where a Gatekeeper object starts in YAML, JSON or a language like HCL.
pub fn first_object_in(text: &str) -> Option<usize> {
    static API_VERSION: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let groups =
            "config|connection|constraints|expansion|externaldata|mutations|syncset|templates";
        Regex::new(&format!(
            r#"(?m)^[^#\n]*?(api_?[vV]ersion)\W{{1,12}}(?:{groups})\.gatekeeper\.sh/"#
        ))
        .ok()
    });
    let found =
        API_VERSION.as_ref().filter(|_| text.contains(".gatekeeper.sh/"))?.captures(text)?;
    Some(found.get(1)?.start()).filter(|_| text.contains("spec"))
}

impl Unread {
    /// Whether one of them may have what a finding misses.
    pub fn may_hold(&self, lack: &Lack) -> bool {
        let groups: &[&str] = match lack {
            Lack::Template(_) => &["templates.gatekeeper.sh/"],
            Lack::Sync(_) => &["config.gatekeeper.sh/", "syncset.gatekeeper.sh/"],
            Lack::Exemption => &["config.gatekeeper.sh/"],
            Lack::Expansion => &["expansion.gatekeeper.sh/"],
            Lack::CreationOnly | Lack::Target(_) => &[],
            Lack::Provider(_) => &["externaldata.gatekeeper.sh/"],
        };
        self.texts.iter().any(|text| groups.iter().any(|group| text.contains(group)))
    }

    pub(super) fn add(&mut self, label: &str, position: Position, text: &str, why: &str) {
        self.texts.push(text.to_owned());
        if self.files.iter().all(|it| it.label != label) {
            let message = format!("the Gatekeeper objects here were not checked: {why}");
            self.files.push(InputError {
                label: label.into(),
                position,
                message,
                is_foreign: false,
            });
        }
    }

    fn add_file(&mut self, file: &File, why: &str) -> bool {
        let found = first_object_in(file.text());
        found.inspect(|&at| self.add(&file.label, Position::of(file.text(), at), file.text(), why));
        found.is_some()
    }

    /// That a template is no YAML yet is no fault of it.
    pub(super) fn take_templates(&mut self, unreadable: &mut Vec<(InputError, Severity)>) {
        unreadable.retain(|(error, _)| {
            let file = File::read(Path::new(&error.label));
            let is_to_blame = is_template_to_blame(file.text(), error.position);
            if !is_to_blame {
                self.texts.push(file.text().to_owned());
            } else if !self.add_file(&file, "the file is a template") {
                self.other_templates += 1;
            }
            !is_to_blame
        });
    }

    /// A template is only counted if the objects that it names were checked, as its output would be.
    pub(super) fn pass_over_sources(&mut self, units: &[Unit]) {
        if self.files.is_empty() {
            return;
        }
        let packages: Vec<_> =
            units.iter().filter_map(|it| Package::read(&it.target.input).ok()).collect();
        let policy = packages
            .iter()
            .flat_map(Package::objects)
            .filter(|(_, it)| Class::of(it).is_gatekeepers());
        let checked: HashSet<_> = policy.map(|(_, it)| it.name).collect();
        let is_a_source = |file: &mut InputError| {
            let file = File::text_only(Path::new(&file.label));
            let mut objects = file.text().split(".gatekeeper.sh/v").skip(1);
            is_template(file.text())
                && objects.all(|it| name_in(it).is_some_and(|it| checked.contains(it)))
        };
        self.sources += self.files.extract_if(.., is_a_source).count();
    }

    /// What lies among the samples below `root` is only counted.
    pub(super) fn pass_over_samples(
        &mut self,
        root: &Path,
        unreadable: &mut Vec<(InputError, Severity)>,
    ) {
        let root = label(root);
        let is_sample = |it: &mut InputError| {
            Path::new(&it.label).strip_prefix(&root).is_ok_and(is_among_samples)
        };
        self.samples += self.files.extract_if(.., is_sample).count();
        let is_harmless =
            |(it, how): &mut (InputError, Severity)| *how != Severity::Error && is_sample(it);
        self.samples += unreadable.extract_if(.., is_harmless).count();
    }

    /// `units` are those of the tree.
    pub(super) fn look_in(&mut self, tree: &Tree, units: &[Unit]) {
        let charts: Vec<_> = units.iter().filter(|it| it.shape == Shape::Chart).collect();
        let mut given = HashSet::default();
        for chart in &charts {
            let files = chart.target.input.sources.iter().filter_map(helm::file_of);
            given.extend(files.map(|file| chart.place.join(file.as_str())));
        }
        for path in tree.input.other_files.iter().filter(|path| may_be_deployed(path)) {
            let place = tree.place_of(path);
            let is_small =
                place.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST);
            if !is_small || given.contains(&place) {
                continue;
            }
            let file = File::text_only(&place);
            let mut holders = charts.iter().filter(|it| place.starts_with(&it.place)).peekable();
            if first_object_in(file.text()).is_none() {
                continue;
            } else if holders.peek().is_none() {
                if !tree.is_hidden(path) {
                    self.add_file(&file, "the file is no manifest");
                }
            } else if holders.clone().any(|it| !it.target.input.unbuilt.is_empty()) {
                self.texts.push(file.text().to_owned());
            } else if is_output_of_its_own(path) {
                self.add_file(&file, "with its values, the chart gives nothing of this file");
            } else if !holders.any(|it| it.holds_policy()) {
                self.add_file(&file, "with its values, the chart gives no policy");
            }
        }
    }
}

/// A mark elsewhere is a placeholder or a part of some text, and the fault is then the file's own.
fn is_template_to_blame(text: &str, error: Position) -> bool {
    text.lines().zip(1..).any(|(line, number)| match number == error.line {
        true => is_template(line),
        false => line.trim_start().get(..2).is_some_and(is_template),
    })
}

fn name_in(object: &str) -> Option<&str> {
    let mut lines = object.split_once("metadata:")?.1.lines();
    lines.find_map(|line| line.trim().strip_prefix("name:")).map(str::trim)
}

fn may_be_deployed(path: &RelPath) -> bool {
    let (stem, extension) = path.file_name().rsplit_once('.').unwrap_or_default();
    !NO_MANIFESTS.contains(&&*extension.to_ascii_lowercase()) && !stem.ends_with("_test")
}

/// What a chart's other files hold comes out through these.
fn is_output_of_its_own(path: &RelPath) -> bool {
    path.ancestors().any(|it| it.file_name() == "templates") && !path.file_name().starts_with('_')
}
