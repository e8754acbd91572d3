//! `helm template`, which needs no cluster.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::File;
use super::chart_origin::ChartOrigin;
use super::output::{BuildFailure, BuildOutput, traced};
use crate::cluster::program::{self, Task};
use crate::deploy::{Release, ReleaseState, csv_field};
use crate::gatekeeper::{CONSTRAINTS, Class, RESOURCES, Template};
use crate::krm::{Input, Package, helm};
use crate::recipe::Build;
use crate::secrets;
use crate::workspace::read::{label, label_from_here};

pub struct Chart<'c> {
    pub release: &'c Release,
    pub state: &'c ReleaseState,
}

impl Chart<'_> {
    pub fn output(&self) -> Result<BuildOutput, BuildFailure> {
        let build = Build::Chart {
            release: self.release.name.clone(),
            values: self.release.values.iter().map(|file| label(file)).collect(),
        };
        Ok(BuildOutput { input: self.build()?, build, plugin_keys: None })
    }

    /// A chart may leave out its policy where the cluster does not serve its kinds. They will be
    /// served by the time that Helm runs, so it is built as if they were.
    fn build(&self) -> Result<Input, BuildFailure> {
        let served = RESOURCES.iter().map(|known| (known.group_kind.group, known.group_kind.kind));
        let mut kinds: Vec<_> = served.map(|(group, kind)| (group, kind.to_owned())).collect();
        let first = self.with_kinds(&kinds)?;
        let package = Package::read(&first)?;
        let templates =
            package.objects().filter(|(_, object)| Class::of(object) == Class::Template);
        let defined = templates.filter_map(|(_, template)| Template(template).kind());
        kinds.extend(defined.map(|kind| (CONSTRAINTS, kind.to_owned())));
        if kinds.len() == RESOURCES.len() { Ok(first) } else { self.with_kinds(&kinds) }
    }

    fn with_kinds(&self, kinds: &[(&str, String)]) -> Result<Input, BuildFailure> {
        let Release { chart, values, .. } = self.release;
        let mut command = Command::new("helm");
        command.env("HELM_NO_PLUGINS", "1").args(["template", "--include-crds"]);
        let ReleaseState { values: last_values, kube_version, api_versions } = self.state;
        command.args(last_values.is_some().then_some("--is-upgrade"));
        command.args(kube_version.iter().map(|version| format!("--kube-version={version}")));
        command.args(has_remote_schema(chart).then_some("--skip-schema-validation"));
        let names = kinds.iter().flat_map(|(group, kind)| {
            let versions = ["v1", "v1beta1", "v1alpha1"].into_iter();
            let served = versions.filter(|version| *group != CONSTRAINTS || *version != "v1");
            served.flat_map(move |version| {
                [format!("{group}/{version}"), format!("{group}/{version}/{kind}")]
            })
        });
        command.args(
            names
                .chain(api_versions.iter().cloned())
                .map(|name| format!("--api-versions={}", csv_field(&name))),
        );
        let task = Task { purpose: &format!("build {}", label(chart)), fetches: false };
        let output = program::output(command.args(self.release.arguments()), &task);
        let read = |file: &PathBuf| {
            let mut values = File::read(file);
            if file.is_absolute() && chart.is_relative() {
                values.label = label_from_here(file);
            }
            values
        };
        let values: Arc<[_]> = [chart.join("values.yaml")].iter().chain(values).map(read).collect();
        let output = output.inspect_err(|error| {
            let roots = values.iter().flat_map(File::roots);
            roots.for_each(|root| secrets::hear_helm_values(&error.to_string(), root));
        })?;
        Ok(traced(label(chart), with_every_source(&output), |source| {
            Arc::new(ChartOrigin::new(chart, source, values.clone()))
        })?)
    }
}

/// Helm would fetch what a schema of values refers to. That of a packed subchart cannot be seen.
fn has_remote_schema(chart: &Path) -> bool {
    let schema = fs::read_to_string(chart.join("values.schema.json")).unwrap_or_default();
    let refers_out = |after: &str| !after.trim_start_matches(['"', ':', ' ']).starts_with('#');
    let mut subcharts = fs::read_dir(chart.join("charts")).into_iter().flatten().flatten();
    schema.split("\"$ref").skip(1).any(refers_out)
        || subcharts.any(|entry| entry.path().is_file() || has_remote_schema(&entry.path()))
}

/// Of a file in `crds/`, Helm names the source only above the first document.
fn with_every_source(output: &[u8]) -> Vec<u8> {
    let is_source = |line: &&[u8]| line.starts_with(helm::SOURCE.as_bytes());
    let is_divider = |line: &[u8]| line.trim_ascii_end() == b"---";
    let is_content = |line: &[u8]| line.trim_ascii().first().is_some_and(|byte| *byte != b'#');
    let mut lines = output.split_inclusive(|byte| *byte == b'\n').peekable();
    let (mut completed, mut source) = (Vec::new(), &[][..]);
    while let Some(line) = lines.next() {
        completed.extend(line);
        if is_source(&line) {
            source = line;
        } else if is_divider(line)
            && lines.peek().is_some_and(|next| !is_source(next))
            // The comment of an empty document would pass to the next, which is of another file.
            && lines.clone().take_while(|line| !is_divider(line)).any(is_content)
        {
            completed.extend(source);
        }
    }
    completed
}
