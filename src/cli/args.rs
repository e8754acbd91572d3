//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::Resettable;
use clap::{Arg, ArgGroup, Args, Parser, Subcommand, ValueEnum, ValueHint};

use crate::operations::{self, Access, With};
use crate::testing::Filter;
use crate::workspace::Settings;
use crate::workspace::base::BaseChoice;

/// Makes an OPA Gatekeeper policy package deploy on the first try.
///
/// With no command, gatefold is a KRM function: it reads a ResourceList, a List or a YAML stream on
/// stdin and answers in the same form. Its functionConfig is a ConfigMap or a Gatefold object with
/// the keys below, in camelCase.
#[derive(Parser)]
#[command(
    version,
    args_conflicts_with_subcommands = true,
    after_help = "\
Examples:
  gatefold lint                   Find the faults in this repository
  gatefold render policies        Link and split a folder in place
  gatefold check policies         Fail if that would change anything
  gatefold apply policies         Put the policy in force, then apply the rest
  kpt fn eval policies --exec gatefold -- webhooks=strict

Exit codes: 0 done; 1 an error finding, pending changes or a failed deploy; 2 unusable input."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find the faults in a whole repository, however it is laid out
    #[command(after_help = "\
Examples:
  gatefold lint
  gatefold lint policies charts --format github")]
    Lint(Lint),
    /// Link, split and rewrite a package
    #[command(after_help = "\
Examples:
  gatefold render policies --diff
  gatefold render policies --applier flux --flux-path ./policies
  helm template gatekeeper ./chart | gatefold render - -o out")]
    Render(Render),
    /// Fail if render would change anything or report an error
    #[command(after_help = "\
Examples:
  gatefold check policies
  gatefold check apps policies --normalize --forbid-kinds Ingress --format github")]
    Check(Check),
    /// Run gator suites, or judge manifests by a package's policies or a cluster's
    #[command(after_help = "\
Examples:
  gatefold test policies --format junit
  helm template shop ./chart | gatefold test policies --objects - --namespace shop
  gatefold test policies --objects apps/shop --explain
  gatefold test --objects apps/shop --live --context prod
  gatefold test --run 'required-labels//missing'

Exit codes: 0 passed; 1 a case failed or an object is denied; 2 unusable input, or not all was judged.")]
    Test(Test),
    /// Show the stages, what waits for what, and the commands to deploy
    #[command(after_help = "Example:\n  gatefold plan policies --format mermaid")]
    Plan(Plan),
    /// Show what a package changes in a cluster or since a base, and whom it newly denies or allows
    #[command(after_help = "\
Examples:
  gatefold diff . --base origin/main --format markdown
  gatefold diff staging --base production --objects apps
  gatefold diff policies --context prod
  gatefold diff .
  gatefold diff policies --set policies --prune --format markdown

Exit codes: 0 no changes; 1 there are changes; 2 it could not tell.")]
    Diff(Diff),
    /// Show who violates the cluster's policy today, or a package's
    #[command(after_help = "\
Examples:
  gatefold audit --context prod
  gatefold audit policies --format markdown

Exit codes: 0 clean; 1 an object violates a deny constraint, or the policy is not enforced; 2 it could not tell.")]
    Audit(Audit),
    /// Wait until every template of a package is ready for its constraints
    #[command(
        after_help = "Example:\n  kubectl apply --server-side -R -f policies/pre && gatefold wait policies"
    )]
    Wait(Wait),
    /// Put the policy in force with no gap, then apply the rest; changes no file
    #[command(after_help = "\
Examples:
  gatefold apply policies --context staging --dry-run
  gatefold apply policies --set policies --prune
  gatefold apply overlays/prod
  gatefold apply .
  gatefold apply charts/policies --with helm --release policies -f prod.yaml")]
    Apply(Apply),
    /// Undo the split
    #[command(after_help = "Example:\n  gatefold join policies --diff")]
    Join(Join),
    /// kpt pkg update for a split package: join, update, render
    #[command(after_help = "\
Examples:
  gatefold update policies
  gatefold update policies/team@v2")]
    Update(Update),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(gatefold completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// Changes one flag. clap's `mut_arg` would also move it to the end of the help.
fn in_place(id: &'static str, change: fn(Arg) -> Arg) -> impl Fn(Arg) -> Arg {
    move |flag| if flag.get_id() == id { change(flag) } else { flag }
}

#[derive(Args)]
pub struct Lint {
    /// Folders or files; - is stdin
    #[arg(default_value = ".", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    pub format: CheckFormat,
    #[command(flatten)]
    pub change: ChangeFrom,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Args)]
pub struct Render {
    /// A folder, a file, or - for stdin
    pub path: PathBuf,
    /// Write to this folder and leave the source as it is; - writes one stream to stdout
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub output: Option<PathBuf>,
    /// Print a unified diff and write nothing
    #[arg(long)]
    pub diff: bool,
    #[command(flatten)]
    pub change: ChangeFrom,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Args)]
pub struct ChangeFrom {
    /// Also judge the change from this git revision or folder [default: where HEAD left the remote's default branch, or else HEAD]
    #[arg(long, value_name = "REV|FOLDER|none")]
    base: Option<BaseChoice>,
}

impl ChangeFrom {
    pub fn base(&self) -> &BaseChoice {
        self.base.as_ref().unwrap_or(&BaseChoice::Unasked)
    }
}

#[derive(Args)]
pub struct Join {
    /// The folder of a split package
    #[arg(value_hint = ValueHint::DirPath)]
    pub path: PathBuf,
    /// Print a unified diff and write nothing
    #[arg(long)]
    pub diff: bool,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Args)]
pub struct Update {
    /// A package, or one nested in it, and the branch, tag or commit to update to
    #[arg(value_name = "PATH[@REF]")]
    pub package: String,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Args)]
pub struct Check {
    /// Each folder is a package, and all the files together are one; - is stdin
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    pub format: CheckFormat,
    #[command(flatten)]
    pub change: ChangeFrom,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum CheckFormat {
    #[default]
    Text,
    Json,
    Github,
    Sarif,
}

#[derive(Args)]
#[command(mut_args(in_place("timeout", |it| it.requires("live").help("With --live, how long reading the policy may take, and then each page of data"))))]
#[command(mut_args(in_place("context", |it| it.requires("live"))))]
#[command(mut_args(in_place("kubeconfig", |it| it.requires("live"))))]
pub struct Test {
    /// Where to look for suites; with --objects, the policies [default: ., or with --live none]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Judge these manifests instead: a file, a folder, or - for stdin
    #[arg(long, value_name = "PATH")]
    pub objects: Vec<PathBuf>,
    /// The namespace of the objects that name none
    #[arg(short, long, value_name = "NAME", requires = "objects")]
    pub namespace: Option<String>,
    /// Show for each object what exempts it, mutates it and is generated from it, and why each constraint does or does not apply
    #[arg(long, requires = "objects")]
    pub explain: bool,
    /// Judge by the cluster's policy, Namespaces and synced data; a PATH is taken as deployed there
    #[arg(long, requires = "objects")]
    pub live: bool,
    /// Run only the tests or cases whose names match this regular expression, or TEST//CASE
    #[arg(long, value_name = "PATTERN", conflicts_with = "objects")]
    pub run: Option<Filter>,
    /// The code to run where a template has both; Gatekeeper runs the CEL
    #[arg(long, value_enum, default_value_t)]
    pub engine: TestEngine,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    pub format: TestFormat,
    #[command(flatten)]
    pub cluster: ClusterChoice,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum TestEngine {
    #[default]
    Cel,
    Rego,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum TestFormat {
    #[default]
    Text,
    Json,
    Junit,
}

#[derive(Args)]
pub struct Plan {
    /// A folder, a file, or - for stdin
    pub path: PathBuf,
    /// How to print the plan
    #[arg(long, value_enum, default_value_t)]
    pub format: PlanFormat,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum PlanFormat {
    #[default]
    Text,
    Mermaid,
    Json,
}

#[derive(Args)]
#[command(mut_args(in_place("timeout", |timeout| timeout.help("How long the comparison may take, and then each page of live objects"))))]
#[command(mut_args(in_place("namespace", |namespace| namespace.requires(Resettable::Reset).requires("placed").help_heading(None::<&str>).help("That of the release, or of the --objects that name none"))))]
#[command(group = ArgGroup::new("placed").args(["release", "objects"]))]
pub struct Diff {
    /// How to print the differences
    #[arg(long, value_enum, default_value_t)]
    pub format: DiffFormat,
    /// Compare with this git revision or folder, and use no cluster
    #[arg(long, value_name = "REV|FOLDER", conflicts_with_all = ["context", "kubeconfig", "set", "direct", "force_conflicts", "allow_empty", "release"])]
    pub base: Option<String>,
    /// With --base, also judge these manifests: a file, a folder, or - for stdin
    #[arg(long, value_name = "PATH", requires = "base")]
    pub objects: Vec<PathBuf>,
    #[command(flatten)]
    pub deployment: Deployment,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum DiffFormat {
    #[default]
    Text,
    Json,
    Markdown,
}

#[derive(Args)]
#[command(mut_args(in_place("timeout", |timeout| timeout.help("How long reading the policy may take, and then each page of live objects"))))]
pub struct Audit {
    /// Audit by this package's constraints, as if it were deployed: a folder, a file, or - for stdin
    pub path: Option<PathBuf>,
    /// How to print the violations
    #[arg(long, value_enum, default_value_t)]
    pub format: DiffFormat,
    #[command(flatten)]
    pub cluster: ClusterChoice,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Args)]
pub struct Wait {
    /// A folder, a file, or - for stdin; above the packages of gatefold.toml, each in its own cluster
    pub path: PathBuf,
    #[command(flatten)]
    pub cluster: ClusterChoice,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Args)]
pub struct ClusterChoice {
    /// The kubeconfig context to use [default: the package's in gatefold.toml, else the current one]
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    context: Option<String>,
    /// The kubeconfig file to use
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    kubeconfig: Option<PathBuf>,
    /// How long each package may take in all
    #[arg(long, default_value = "2m", value_parser = humantime::parse_duration, help_heading = "Cluster")]
    timeout: Duration,
}

impl ClusterChoice {
    pub fn access(&self) -> Access {
        let context = self.context.clone().filter(|name| !name.is_empty());
        Access { timeout: self.timeout, context, kubeconfig: self.kubeconfig.clone() }
    }
}

#[derive(Args)]
pub struct Apply {
    /// Print the steps and run none of them
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub deployment: Deployment,
}

// What `apply` and `diff` share, so that both come to one plan.
#[derive(Args)]
pub struct Deployment {
    /// Who applies the workloads [default: kpt if the package has an inventory, else kubectl]
    #[arg(long, value_name = "TOOL", value_enum)]
    pub with: Option<With>,
    /// Take over fields that someone else has set
    #[arg(long)]
    pub force_conflicts: bool,
    /// Record what is applied under this name, and report what has left the package
    #[arg(long, value_name = "NAME")]
    pub set: Option<String>,
    /// Delete what has left the package, once the new policy is enforced
    #[arg(long, requires = "set")]
    pub prune: bool,
    /// Permit pruning all the policy that is live of the package, which uninstalls it
    #[arg(long)]
    pub allow_empty: bool,
    /// Change live policy with no trial: it can then misjudge for seconds, and broken Rego reaches the live template
    #[arg(long)]
    pub direct: bool,
    #[command(flatten)]
    helm: Helm,
    #[command(flatten)]
    common: Wait,
}

impl Deployment {
    pub fn request(&self) -> operations::Deployment<'_> {
        operations::Deployment {
            path: &self.common.path,
            settings: &self.common.settings,
            access: self.common.cluster.access(),
            with: self.with,
            force_conflicts: self.force_conflicts,
            is_direct: self.direct,
            set: self.set.as_deref(),
            prunes: self.prune,
            allows_empty: self.allow_empty,
            release: self.helm.release.as_deref(),
            namespace: self.helm.namespace.as_deref(),
            values: &self.helm.values,
        }
    }
}

#[derive(Args)]
pub struct Helm {
    /// The name of the release
    #[arg(
        long,
        value_name = "NAME",
        required_if_eq("with", "helm"),
        conflicts_with = "set",
        help_heading = "Helm"
    )]
    pub release: Option<String>,
    /// Its namespace, which is created if it is missing [default: that of the context]
    #[arg(short, long, requires = "release", help_heading = "Helm")]
    pub namespace: Option<String>,
    /// A file of values [default: those in gatefold.toml, else those of the last revision]
    #[arg(short = 'f', long, value_name = "FILE", requires = "release", help_heading = "Helm")]
    pub values: Vec<PathBuf>,
}
