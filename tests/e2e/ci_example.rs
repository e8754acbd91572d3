//! The shell steps of `examples/ci`, with the real image and git. The runner and `gh` are stand-ins.

use serde_json::Value;

use crate::image::{self, IMAGE};
use crate::support::{Run, Scratch};

struct Job {
    scratch: Scratch,
    workflow: Value,
}

/// It logs each call, and lists the comment in `../earlier` if there is one.
const GH: &str = r#"echo "$*" >>"$RUNNER_TEMP/gh.log"
case "$*" in *--paginate*) cat "$RUNNER_TEMP/earlier" ;; esac"#;

impl Job {
    /// With the example package, rendered and committed.
    fn new() -> Self {
        let mut scratch = image::scratch();
        let workflow = scratch.object("ci/github-actions.yaml");
        scratch.write_program("bin/gh", GH);
        scratch.shell("mkdir repo runner; mv policies repo; touch runner/earlier").ok();
        for (name, path) in [
            ("RUNNER_TEMP", "runner"),
            ("GITHUB_PATH", "runner/path"),
            ("GITHUB_OUTPUT", "runner/output"),
            ("GITHUB_STEP_SUMMARY", "runner/summary"),
        ] {
            scratch.env.insert(name, scratch.path(path).into());
        }
        let package = workflow["env"]["PACKAGE"].as_str().unwrap();
        for (name, value) in
            [("IMAGE", IMAGE), ("PACKAGE", package), ("GITHUB_REPOSITORY", "o/r"), ("NUMBER", "7")]
        {
            scratch.env.insert(name, value.into());
        }
        scratch.shell("cd repo; gatefold render policies; git init -q").ok();
        let mut job = Self { scratch, workflow };
        job.commit();
        job.step("Set up gatefold").ok();
        let folder = job.scratch.read("runner/path");
        job.scratch.put_first_on_path(folder.trim().as_ref());
        job
    }

    fn commit(&self) {
        let commit = "git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m change";
        self.scratch.shell(&format!("cd repo; git add -A; {commit}")).ok();
    }

    fn steps(&self) -> &[Value] {
        self.workflow["jobs"]["gatefold"]["steps"].as_array().unwrap()
    }

    /// As GitHub runs a step under `shell: bash`.
    fn step(&self, name: &str) -> Run {
        let step = self.steps().iter().find(|step| step["name"] == name).unwrap();
        self.scratch.write("runner/step.sh", step["run"].as_str().unwrap());
        self.scratch.write("runner/output", "");
        self.scratch.shell("cd repo; bash --noprofile --norc -eo pipefail ../runner/step.sh")
    }

    /// The calls that write.
    fn comment(&mut self, status: &str, earlier: &str) -> Vec<String> {
        self.scratch.env.insert("STATUS", status.into());
        self.scratch.write("runner/earlier", earlier);
        self.scratch.write("runner/gh.log", "");
        self.step("Comment").ok();
        let log = self.scratch.read("runner/gh.log");
        let writes = log.lines().filter_map(|line| line.split_once("--method "));
        writes.map(|(_, rest)| rest.replace(" --field body=@comment.md", "")).collect()
    }
}

const TEMPLATE: &str = "repo/policies/pre/required-labels.yaml";
const CONSTRAINT: &str = "repo/policies/post/required-labels.yaml";

#[test]
fn no_expression_reaches_a_shell_and_the_token_reaches_only_the_comment() {
    let job = Job::new();
    for step in job.steps() {
        assert!(!step["run"].to_string().contains("${{"), "{step}");
        assert_eq!(step.to_string().contains("github.token"), step["name"] == "Comment");
    }
    assert_eq!(job.steps()[0]["with"]["persist-credentials"], false);
}

#[test]
fn a_failing_suite_fails_the_job_and_its_text_is_no_workflow_command() {
    let job = Job::new();
    job.step("Test").ok().says("there is no gator suite");
    let suite = "apiVersion: test.gatekeeper.sh/v1alpha1\nkind: Suite\ntests:
  - name: '::error::a ##[error]b'
    template: pre/required-labels.yaml
    constraint: post/required-labels.yaml
    cases: [{name: c, object: bare.yaml, assertions: [{violations: no}]}]\n";
    job.scratch.write("repo/policies/suite.yaml", suite);
    job.scratch
        .write("repo/policies/bare.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: a}}");
    job.commit();
    let run = job.step("Test").exits(1).says("error::a").never_says("##[");
    assert!(!run.all().lines().any(|line| line.trim_start().starts_with("::")), "{}", run.all());
}

#[test]
fn there_is_one_comment_and_none_while_nothing_changes() {
    let mut job = Job::new();
    job.scratch.write("runner/report.md", "the report\n");
    assert_eq!(job.comment("0", ""), [""; 0]);
    assert_eq!(job.comment("1", ""), ["POST repos/o/r/issues/7/comments"]);
    assert_eq!(job.scratch.read("runner/comment.md"), "<!-- gatefold -->\nthe report\n");
    assert_eq!(job.comment("0", "41\n42\n"), ["PATCH repos/o/r/issues/comments/42"]);
    assert_eq!(job.comment("2", "42\n").len(), 1);
    assert!(job.scratch.read("runner/comment.md").contains("could not compare"));
}

#[test]
fn lint_annotates_the_pull_request_and_leaves_sarif() {
    let job = Job::new();
    job.step("Lint").ok();
    job.scratch.replace(TEMPLATE, "name: requiredlabels", "name: other");
    let run = job.step("Lint").exits(1);
    assert!(run.stdout.starts_with("::error file=policies/"), "{}", run.stdout);
    assert_eq!(job.scratch.read("runner/output"), "sarif=true\n");
    let sarif = job.scratch.object("runner/gatefold.sarif");
    assert!(sarif["runs"][0]["tool"]["driver"]["rules"][0]["fullDescription"]["text"].is_string());
}

#[test]
fn a_change_is_checked_against_its_base_and_reported() {
    let job = Job::new();
    job.commit();
    job.step("Check the package and the change").ok().never_says("::warning");
    job.step("Report the change").ok();
    assert_eq!(job.scratch.read("runner/output"), "status=0\n");

    job.scratch.replace(CONSTRAINT, "\nspec:\n", "\nspec:\n  enforcementAction: dryrun\n");
    job.commit();
    // As actions/checkout leaves it.
    job.scratch.shell("mv repo whole; git clone -q --depth 2 \"file://$PWD/whole\" repo").ok();
    job.step("Check the package and the change").ok().says("title=weaker-enforcement");
    job.step("Report the change").ok();
    assert_eq!(job.scratch.read("runner/output"), "status=1\n");
    assert!(job.scratch.read("runner/summary").contains("Weaker enforcement"));

    job.scratch.write(CONSTRAINT, "kind: [");
    job.commit();
    job.step("Report the change").exits(1);
    assert_eq!(job.scratch.read("runner/output"), "status=2\n");
}
