//! Findings for people: with source excerpts, or one line each.

use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::diagnostic::Location;
use super::{Diagnostic, printable};
use crate::finding::{Finding, Place, Severity};
use crate::krm::Package;

pub fn with_excerpts(diagnostics: &[Diagnostic], colour: bool) -> String {
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    diagnostics.iter().map(|diagnostic| renderer.render(&groups(diagnostic)) + "\n\n").collect()
}

fn groups(diagnostic: &Diagnostic) -> Vec<Group<'_>> {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let title =
        level.primary_title(printable(&diagnostic.message)).id(<&str>::from(diagnostic.rule));
    let mut groups =
        vec![place(Group::with_title(title), &diagnostic.location, AnnotationKind::Primary)];
    if let Some(related) = &diagnostic.related {
        groups.push(place(
            Group::with_title(Level::NOTE.secondary_title("see also")),
            related,
            AnnotationKind::Context,
        ));
    }
    groups.push(Group::with_title(Level::HELP.secondary_title(printable(&diagnostic.help))));
    groups
}

pub(super) fn place<'d>(
    group: Group<'d>,
    location: &'d Location,
    kind: AnnotationKind,
) -> Group<'d> {
    let Location { file, excerpt } = location;
    let origin = Origin::path(printable(file));
    let Some(excerpt) = excerpt else { return group.element(origin) };
    let origin = origin.line(excerpt.start.line).char_column(excerpt.start.column);
    if excerpt.line.is_empty() {
        return group.element(origin);
    }
    let snippet = Snippet::source(&excerpt.line)
        .line_start(excerpt.start.line)
        .annotation(kind.span(excerpt.highlight.clone()));
    // The renderer counts columns in the excerpt, which is wrong once a line is cut or escaped.
    if excerpt.line[..excerpt.highlight.start].chars().count() + 1 == excerpt.start.column {
        group.element(snippet.path(printable(file)))
    } else {
        group.element(origin).element(snippet)
    }
}

/// `warning[rule]: file: Kind/name: message; help`, for a host that shows only a log.
pub fn one_line(finding: &Finding, package: &Package<'_>) -> String {
    let mut line = format!("{}[{}]: ", finding.severity, finding.rule);
    let _ = match &finding.place {
        Place::Package => Ok(()),
        Place::File(file) => write!(line, "{file}: "),
        Place::Field(ix, _) => {
            let object = &package[*ix];
            line.extend(object.file.iter().flat_map(|file| [file.as_str(), ": "]));
            write!(line, "{}/{}: ", object.kind(), object.name)
        }
    };
    line.push_str(&finding.message);
    if finding.severity != Severity::Info {
        line.extend(["; ", &finding.help]);
    }
    printable(&line).into_owned() + "\n"
}
