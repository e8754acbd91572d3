//! Flux fills in `${...}` only under a `postBuild`, and there it does so everywhere, in code too.

use std::ops::Range;

use crate::config::Stage;
use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::krm::flux::{self, DISABLED, PostBuild, SUBSTITUTE, Variable};
use crate::krm::{GroupKind, ObjectIx};
use crate::rules::Context;
use crate::yaml::{Node, Path, Trail};

/// The keys that hold CEL outside a template's targets.
const CEL_KEYS: [&str; 3] = ["expression", "messageExpression", "rule"];

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let [pre, post, governed] = [Stage::Pre, Stage::Post, Stage::Governed].map(|stage| {
        cx.graph.flux_kustomization(stage).map(|(ix, object)| (ix, PostBuild::of(object)))
    });
    if cx.layout.flux_file.is_none() && pre.or(post).is_none() {
        return;
    }
    for (ix, object) in cx.graph.deployed() {
        if flux::is_never_substituted(object) || cx.graph.rendered_apart(ix).is_some() {
            continue;
        }
        let kustomization = match cx.graph.stage(ix) {
            Stage::Pre => pre,
            Stage::Post => post,
            // A new one is a copy of that of `post`.
            Stage::Governed => governed.or(post),
        };
        let mut search = Search {
            post_build: kustomization.and_then(|(_, post_build)| post_build),
            is_template: cx.graph.class(ix) == Some(Class::Template),
            may_hold_cel: object.group_kind != GroupKind::CONFIG_MAP
                && cx.graph.class(ix) != Some(Class::Constraint),
            found: Vec::new(),
        };
        search.visit(object.node, &Trail::Start(&[]), false);
        for found in search.found {
            report(cx, ix, found, kustomization.map(|(ix, _)| ix), out);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mishap {
    /// There is no `postBuild`.
    Unfilled,
    /// There is one, without this variable.
    Unset,
    CodeReplaced,
}

struct Found<'a> {
    mishap: Mishap,
    field: Path,
    within: Range<usize>,
    text: &'a str,
}

/// Finds the first mishap of each sort in one object.
struct Search<'a> {
    post_build: Option<PostBuild<'a>>,
    is_template: bool,
    may_hold_cel: bool,
    found: Vec<Found<'a>>,
}

impl<'a> Search<'a> {
    fn visit(&mut self, node: Node<'a>, trail: &Trail<'_>, is_code: bool) {
        self.read(node, trail, is_code);
        for (index, item) in node.items().enumerate() {
            self.visit(item, &trail.index(index), is_code);
        }
        for (key, value) in node.entries() {
            let name = key.text().unwrap_or_default();
            let starts_code = (self.is_template && name == "targets")
                || (self.may_hold_cel && CEL_KEYS.contains(&name) && value.text().is_some());
            self.read(key, &trail.key(name), is_code);
            self.visit(value, &trail.key(name), is_code || starts_code);
        }
    }

    fn read(&mut self, node: Node<'a>, trail: &Trail<'_>, is_code: bool) {
        let text = node.text().unwrap_or_default();
        for variable in flux::variables(text) {
            let mishap = self.mishap(&variable, is_code);
            if let Some(mishap) = mishap.filter(|it| self.found.iter().all(|old| old.mishap != *it))
            {
                let (field, text) = (trail.to_path(), &text[variable.range.clone()]);
                self.found.push(Found { mishap, field, within: variable.range, text });
            }
        }
    }

    fn mishap(&self, variable: &Variable<'_>, is_code: bool) -> Option<Mishap> {
        match (self.post_build, is_code) {
            (None, true) => None,
            (None, false) => variable.name.map(|_| Mishap::Unfilled),
            (Some(_), true) => Some(Mishap::CodeReplaced),
            (Some(post_build), false) => {
                let is_set =
                    variable.has_default || variable.name.is_some_and(|it| post_build.may_set(it));
                (!is_set).then_some(Mishap::Unset)
            }
        }
    }
}

fn report(
    cx: &Context<'_>,
    ix: ObjectIx,
    found: Found<'_>,
    kustomization: Option<ObjectIx>,
    out: &mut Findings,
) {
    let is_secret = cx.package[ix].group_kind == GroupKind::SECRET;
    let (text, stage) = (if is_secret { "${...}" } else { found.text }, cx.graph.stage(ix));
    let annotate = format!("annotate this object with {SUBSTITUTE}: {DISABLED}");
    let (message, help) = match found.mishap {
        Mishap::Unfilled => (
            format!(
                "Flux will apply {text} as it is written, since the Kustomization of {stage} has no postBuild variables"
            ),
            format!(
                "give that Kustomization a postBuild, since it inherits none; if the text is meant as it is, {annotate}"
            ),
        ),
        Mishap::Unset => (
            format!(
                "the postBuild of {stage} does not set {text}, so Flux will drop it or fail the build"
            ),
            format!(
                "set it there or give it a default; if the text is meant as it is, write ${text} or {annotate}"
            ),
        ),
        Mishap::CodeReplaced => (
            format!(
                "the postBuild of {stage} makes Flux replace {text} in this code, or fail the build"
            ),
            format!(
                "write ${text}, or {annotate}; if it is meant as a variable, use gatefold/ignore: {}",
                out.rule
            ),
        ),
    };
    let finding = out.warning((ix, found.field), message, help);
    (finding.within, finding.related) = (Some(found.within), kustomization);
}
