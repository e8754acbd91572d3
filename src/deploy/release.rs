//! A Helm release, and how Helm is told of it.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    pub chart: PathBuf,
    pub values: Vec<PathBuf>,
    /// Whether the chart may read the cluster, and so give Helm objects that gatefold has not seen.
    pub may_look_up: bool,
}

impl Release {
    /// For a chart that is only looked at. Helm takes few names, so the folder's is made to fit.
    pub fn of_chart(chart: &Path, values: &[PathBuf]) -> Self {
        const LONGEST: usize = 53;
        let folder =
            std::path::absolute(chart).ok().and_then(|path| Some(path.file_name()?.to_owned()));
        let folder = folder.unwrap_or_default().to_string_lossy().to_lowercase();
        let words =
            folder.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let name = Some(words.collect::<Vec<_>>().join("-"))
            .filter(|name| (1..=LONGEST).contains(&name.len()));
        Self {
            name: name.unwrap_or_else(|| "policy".to_owned()),
            namespace: "default".to_owned(),
            chart: chart.to_owned(),
            values: values.to_vec(),
            may_look_up: false,
        }
    }

    /// What `helm template` and `helm upgrade` end with. No path can pass for an address or a flag.
    pub fn arguments(&self) -> Vec<String> {
        let local = |path: &PathBuf| Path::new(".").join(path).to_string_lossy().into_owned();
        let values = self.values.iter().map(|file| format!("--values={}", csv_field(&local(file))));
        let namespace = format!("--namespace={}", self.namespace);
        values.chain([namespace, "--".to_owned(), self.name.clone(), local(&self.chart)]).collect()
    }
}

/// What the cluster knows that goes into a chart's output.
#[derive(Default)]
pub struct ReleaseState {
    /// The values of the last revision; `None` if there is none.
    pub values: Option<serde_json::Value>,
    pub kube_version: Option<String>,
    /// As `GROUP/VERSION` and as `GROUP/VERSION/KIND`.
    pub api_versions: Vec<String>,
}

/// kubectl and Helm read the value of a repeatable flag as a row of CSV.
pub fn csv_field(text: &str) -> String {
    if text.contains([',', '"']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.to_owned()
    }
}
