//! Runs each case of each suite as `gator verify` does.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use super::assertion;
use super::filter::Filter;
use crate::engine::Obstacle;
use crate::engine::judge::{
    PolicySet, Surroundings, TemplateProgram, Venue, on_all_cores, refusal,
};
use crate::gatekeeper::Class;
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::suite::SUITE;
use crate::gatekeeper::versions::Versions;
use crate::krm::{Object, Source};
use crate::workspace::suites::{Suites, objects_of, places};
use crate::yaml::{self, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
    Unjudged,
}

pub struct Case<'s> {
    pub suite: &'s Source,
    pub test: &'s str,
    /// Empty for a test that has no cases.
    pub name: &'s str,
    pub finding: Finding,
}

#[derive(Clone)]
pub struct Finding {
    pub outcome: Outcome,
    /// The part of the suite that it is about.
    pub at: Range<usize>,
    pub message: String,
    /// The messages of the violations that were found.
    pub violations: Vec<String>,
    /// What the Rego gave to `print`, for a case that fails.
    pub printed: Vec<String>,
}

impl Finding {
    fn new(
        outcome: Outcome,
        holder: Node<'_>,
        key: &'static str,
        message: impl Into<String>,
    ) -> Self {
        let key = if holder.get(key).is_some() { key } else { "name" };
        let at = holder.locate(&yaml::Path::of(&[key]));
        Self { outcome, at, message: message.into(), violations: Vec::new(), printed: Vec::new() }
    }

    fn failed(holder: Node<'_>, key: &'static str, message: impl Into<String>) -> Self {
        Self::new(Outcome::Failed, holder, key, message)
    }

    /// What Gatekeeper would not take fails the case, as it does under gator.
    fn of_obstacle(holder: Node<'_>, key: &'static str, obstacle: &Obstacle) -> Self {
        match obstacle {
            Obstacle::Unusable(_) => {
                Self::failed(holder, key, format!("the policy cannot run: {obstacle}"))
            }
            _ => {
                Self::new(Outcome::Unjudged, holder, key, format!("not judged, because {obstacle}"))
            }
        }
    }
}

struct Test<'s> {
    suite: usize,
    folder: &'s Path,
    node: Node<'s>,
    is_skipped: bool,
    versions: Versions,
    filter: Option<&'s Filter>,
}

/// The objects of each file, and the code of each template among them.
struct Library<'s> {
    files: &'s HashMap<&'s PathBuf, Result<Vec<Object<'s>>, &'s String>>,
    programs: HashMap<&'s PathBuf, Arc<TemplateProgram<'s>>>,
}

/// `engine` runs a template that has both.
pub fn run_suites<'s>(
    suites: &'s Suites,
    engine: Engine,
    filter: Option<&'s Filter>,
) -> Vec<Case<'s>> {
    let mut tests = Vec::new();
    for (index, (source, folder)) in suites.suites.iter().enumerate() {
        for suite in objects_of(source).filter(|object| object.group_kind == SUITE) {
            tests.extend(suite.node.items_at(&["tests"]).map(|node| {
                let is_skipped = is_set(suite.node, "skip")
                    || is_set(node, "skip")
                    || filter.is_some_and(|filter| {
                        !filter.takes_test(name_of(node), node.items_at(&["cases"]).map(name_of))
                    });
                Test {
                    suite: index,
                    folder,
                    node,
                    is_skipped,
                    filter,
                    versions: suites.versions[index],
                }
            }));
        }
    }
    let files = suites
        .files
        .iter()
        .map(|(path, source)| (path, source.as_ref().map(|source| objects_of(source).collect())));
    let files: HashMap<_, Result<Vec<_>, _>> = files.collect();
    let programs = files.iter().filter_map(|(&path, objects)| {
        let template =
            objects.as_ref().ok()?.iter().find(|object| Class::of(object) == Class::Template)?;
        Some((path, Arc::new(TemplateProgram::new(template, engine))))
    });
    let library = Library { files: &files, programs: programs.collect() };
    let findings = on_all_cores(&tests, |test| library.run(test));

    let mut cases = Vec::new();
    for (test, findings) in tests.iter().zip(findings) {
        let mut names = test.node.items_at(&["cases"]).map(name_of);
        let (suite, test) = (&suites.suites[test.suite].0, name_of(test.node));
        cases.extend(findings.into_iter().map(|finding| Case {
            suite,
            test,
            name: names.next().unwrap_or_default(),
            finding,
        }));
    }
    cases
}

fn name_of(node: Node<'_>) -> &str {
    node.text_at(&["name"]).unwrap_or_default()
}

fn is_set(node: Node<'_>, key: &str) -> bool {
    node.get(key).and_then(Node::as_bool) == Some(true)
}

impl<'s> Library<'s> {
    /// One finding for each case, or one for a test that has none.
    fn run(&self, test: &Test<'_>) -> Vec<Finding> {
        let cases: Vec<_> = test.node.items_at(&["cases"]).collect();
        let skipped = |node| Finding::new(Outcome::Skipped, node, "name", "");
        let passed = |node| Finding::new(Outcome::Passed, node, "name", "");
        let policies = if test.is_skipped { Err(skipped(test.node)) } else { self.policies(test) };
        let for_all = match policies {
            Ok(Some(policies)) if !cases.is_empty() => {
                let is_chosen = |case| {
                    test.filter
                        .is_none_or(|filter| filter.takes_case(name_of(test.node), name_of(case)))
                };
                return on_all_cores(&cases, |&case| {
                    match is_set(case, "skip") || !is_chosen(case) {
                        true => skipped(case),
                        false => match self.run_case(test, case, &policies) {
                            Ok(violations) => Finding { violations, ..passed(case) },
                            Err(finding) => finding,
                        },
                    }
                });
            }
            // The cases of an invalid constraint are never run.
            Ok(_) if !cases.is_empty() => {
                let mut findings: Vec<_> = cases.into_iter().map(skipped).collect();
                findings.push(passed(test.node));
                return findings;
            }
            Ok(_) => passed(test.node),
            Err(finding) => finding,
        };
        vec![for_all; cases.len().max(1)]
    }

    fn objects(&self, path: &PathBuf) -> Result<&'s [Object<'s>], String> {
        match self.files.get(path) {
            Some(Ok(objects)) if !objects.is_empty() => Ok(objects),
            Some(Err(error)) => Err(error.to_string()),
            _ => Err(format!("{} holds no object", path.display())),
        }
    }

    /// The objects of one class in the file that `key` names, and where that file is.
    fn policy(
        &self,
        test: &Test<'_>,
        key: &'static str,
        class: Class,
    ) -> Result<(PathBuf, Vec<&'s Object<'s>>), Finding> {
        let failed = |message| Finding::failed(test.node, key, message);
        let name =
            test.node.text_at(&[key]).ok_or_else(|| failed(format!("the test names no {key}")))?;
        let mut problem = None;
        for path in places(test.folder, name, true) {
            let objects =
                self.objects(&path).inspect_err(|error| _ = problem.get_or_insert(error.clone()));
            let found: Vec<_> =
                objects.into_iter().flatten().filter(|object| Class::of(object) == class).collect();
            if !found.is_empty() {
                return Ok((path, found));
            }
        }
        Err(failed(problem.unwrap_or_else(|| format!("{name} holds no {}", class.noun()))))
    }

    /// `None` where the constraint is as invalid as the test expects.
    fn policies(&self, test: &Test<'_>) -> Result<Option<PolicySet<'s>>, Finding> {
        let program = &self.programs[&self.policy(test, "template", Class::Template)?.0];
        let constraint = self.policy(test, "constraint", Class::Constraint)?.1[0];
        if let Some(obstacle) = program.obstacle() {
            return Err(Finding::of_obstacle(test.node, "template", &obstacle));
        }
        let failed = |key, message: String| Err(Finding::failed(test.node, key, message));
        match (refusal(constraint, program.template), is_set(test.node, "invalid")) {
            (None, false) => {}
            (Some(refusal), true) if refusal.is_by_schema => return Ok(None),
            (None, true) => {
                return failed(
                    "invalid",
                    "expected the constraint to break its schema, and it is valid".into(),
                );
            }
            (Some(refusal), true) => {
                return failed(
                    "invalid",
                    format!(
                        "expected a value that breaks the schema, but the constraint is refused for another reason: {}",
                        refusal.reason
                    ),
                );
            }
            (Some(refusal), false) => {
                return failed(
                    "constraint",
                    format!("the constraint is invalid: {}", refusal.reason),
                );
            }
        }
        let mut objects = vec![constraint];
        if test.node.text_at(&["expansion"]).is_some_and(|name| !name.is_empty()) {
            objects.extend(self.policy(test, "expansion", Class::Expansion)?.1);
        }
        let mut policies = PolicySet::with_programs([Arc::clone(program)], &objects, Venue::Suite);
        policies.versions = test.versions;
        policies.explains = program.may_print();
        if policies.expansions.len() < objects.len() - 1 {
            return failed(
                "expansion",
                "an expansion template is invalid; `gatefold check` says why".into(),
            );
        }
        Ok(Some(policies))
    }

    fn fixture(&self, test: &Test<'_>, name: Option<&str>) -> Result<&'s [Object<'s>], String> {
        let name = name.filter(|name| !name.is_empty()).ok_or("the case names no file here")?;
        let objects = self.objects(&places(test.folder, name, false)[0])?;
        match objects.iter().all(|object| !object.kind().is_empty()) {
            true => Ok(objects),
            false => Err(format!("{name} holds a document that has no kind")),
        }
    }

    /// The messages of its violations, if they are as expected.
    fn run_case(
        &self,
        test: &Test<'_>,
        case: Node<'_>,
        policies: &PolicySet<'s>,
    ) -> Result<Vec<String>, Finding> {
        let failed = |key| move |message: String| Finding::failed(case, key, message);
        let objects = self.fixture(test, case.text_at(&["object"])).map_err(failed("object"))?;
        let [object] = objects else {
            return Err(failed("object")(format!(
                "a case takes one object, and this file holds {}",
                objects.len()
            )));
        };
        if case.items_at(&["assertions"]).next().is_none() {
            return Err(failed("assertions")("the case has no assertions".into()));
        }
        let mut surroundings = Surroundings::of_a_suite();
        for name in case.items_at(&["inventory"]) {
            for other in self.fixture(test, name.text()).map_err(failed("inventory"))? {
                surroundings.add(other, other.namespace);
            }
        }
        let judgement = policies
            .judge_written(object, object.namespace, &surroundings)
            .map_err(failed("object"))?;
        if let Some((_, obstacle)) = judgement.unjudged.first() {
            return Err(Finding::of_obstacle(case, "object", obstacle));
        }
        let messages: Vec<_> = judgement.violations.into_iter().map(|each| each.message).collect();
        let violations = messages.iter().map(ToString::to_string).collect();
        for assertion in case.items_at(&["assertions"]) {
            if let Err(message) = assertion::check(assertion, &messages) {
                let key = if assertion.get("message").is_some() { "message" } else { "violations" };
                let printed = judgement.trace.printed().map(ToString::to_string).collect();
                return Err(Finding {
                    violations,
                    printed,
                    ..Finding::failed(assertion, key, message)
                });
            }
        }
        Ok(violations)
    }
}
