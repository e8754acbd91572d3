//! A finding with its places looked up, so that it no longer needs its package.

use std::ops::Range;

use serde::Serialize;

use super::printable;
use crate::finding::{Finding, Place, RuleId, Severity};
use crate::krm::{InputError, Object, ObjectIx, Origin, Package, RelPath, Source, Spot};
use crate::rules::Concern;
use crate::secrets;
use crate::yaml::{Path, Position};

pub struct Diagnostic {
    pub rule: RuleId,
    pub severity: Severity,
    pub message: String,
    pub help: String,
    pub is_fix: bool,
    pub object: Option<ObjectRef<String>>,
    pub field: Option<String>,
    pub location: Location,
    pub related: Option<Location>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectRef<Text> {
    api_version: Text,
    pub kind: Text,
    pub name: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<Text>,
}

impl<'a> ObjectRef<&'a str> {
    pub fn new(object: &Object<'a>) -> Self {
        Self::of_parts([object.api_version, object.kind(), object.name, object.namespace])
    }

    pub fn of_parts([api_version, kind, name, namespace]: [&'a str; 4]) -> Self {
        Self { api_version, kind, name, namespace: Some(namespace).filter(|it| !it.is_empty()) }
    }

    pub fn into_owned(self) -> ObjectRef<String> {
        let [api_version, kind, name] = [self.api_version, self.kind, self.name].map(str::to_owned);
        ObjectRef { api_version, kind, name, namespace: self.namespace.map(str::to_owned) }
    }
}

pub struct Location {
    pub file: String,
    /// `None` where the finding is about the whole file.
    pub excerpt: Option<Excerpt>,
}

/// One line, or a window on a long one.
pub struct Excerpt {
    pub start: Position,
    /// Just past the last character, on the same line.
    pub end: Position,
    /// Empty where the text is not at hand, or may hold a secret.
    pub line: String,
    pub highlight: Range<usize>,
}

impl Diagnostic {
    pub fn new(finding: &Finding, package: &Package<'_>) -> Self {
        let locate = |ix: ObjectIx, field: &Path, within: Option<Range<usize>>| {
            Location::new(package.source_of(ix), &Spot { object: &package[ix], field, within })
        };
        let (location, field) = match &finding.place {
            Place::Package => {
                let stream = package.input.sources.first().filter(|source| source.path.is_none());
                let file = stream.map_or_else(
                    || package.input.label(&RelPath::default()),
                    |source| source.label.clone(),
                );
                (Location { file, excerpt: None }, None)
            }
            Place::File(file) => {
                (Location { file: package.input.label(file), excerpt: None }, None)
            }
            Place::Field(ix, field) => (
                locate(*ix, field, finding.within.clone()),
                (!field.is_empty()).then(|| field.to_string()),
            ),
        };
        Self {
            rule: finding.rule,
            severity: finding.severity,
            message: finding.message.clone(),
            help: finding.help.to_string(),
            is_fix: finding.is_fix,
            object: finding.place.object().map(|ix| ObjectRef::new(&package[ix]).into_owned()),
            field,
            location,
            related: finding.related.map(|ix| locate(ix, &Path::of(&["metadata", "name"]), None)),
        }
    }

    pub fn of_unreadable(error: &InputError) -> Self {
        let start = error.position;
        let end = Position { column: start.column + 1, ..start };
        let excerpt = Excerpt { start, end, line: String::new(), highlight: 0..0 };
        Self {
            rule: RuleId::UnreadableFile,
            severity: Severity::Error,
            message: error.message.clone(),
            help: "correct it, or list it in .krmignore; nothing in it was checked".into(),
            is_fix: false,
            object: None,
            field: None,
            location: Location { file: error.label.clone(), excerpt: Some(excerpt) },
            related: None,
        }
    }

    pub fn all(findings: &[Finding], package: &Package<'_>) -> Vec<Self> {
        findings.iter().map(|finding| Self::new(finding, package)).collect()
    }

    /// Copies in different folders are duplicates only if the folders are one package.
    pub fn is_about_layout(&self) -> bool {
        let folder = |file: &str| file.rsplit_once('/').map(|(folder, _)| folder.to_owned());
        let is_across_folders = || {
            self.related
                .as_ref()
                .is_some_and(|other| folder(&other.file) != folder(&self.location.file))
        };
        self.rule.concern() == Concern::Layout
            || (self.rule == RuleId::DuplicateObject && is_across_folders())
    }

    /// The whole finding in one piece of text, for formats that have a single message.
    pub fn sentence(&self) -> String {
        let object = self.object.iter().map(|object| format!("{}/{}: ", object.kind, object.name));
        let text = format!("{}{}\nhelp: {}", object.collect::<String>(), self.message, self.help);
        // Its formats escape it, after which a value would no longer be recognised.
        secrets::withheld(&text).into_owned()
    }
}

impl Location {
    pub(super) fn new(source: &Source, spot: &Spot<'_>) -> Self {
        let mut location = Self::with_line(source, spot);
        if secrets::is_secret(spot.object.node) {
            location.excerpt.iter_mut().for_each(|excerpt| excerpt.line.clear());
        }
        location
    }

    fn with_line(source: &Source, spot: &Spot<'_>) -> Self {
        let text = source.tree.text();
        let Some(provenance) = &source.provenance else {
            let excerpt =
                Excerpt::new(text, spot.range_in(spot.object.node), |at| source.position(at));
            return Self { file: source.label.clone(), excerpt: Some(excerpt) };
        };
        let Origin { label, text, range } = provenance.trace(spot, text);
        let excerpt = range.map(|range| Excerpt::new(text, range, |at| Position::of(text, at)));
        Self { file: label.to_owned(), excerpt }
    }
}

impl Excerpt {
    pub(super) fn new(
        text: &str,
        range: Range<usize>,
        position: impl Fn(usize) -> Position,
    ) -> Self {
        const WINDOW: usize = 120;
        let on_line = |c: &char| !matches!(c, '\n' | '\r');
        let width = |chars: &mut dyn Iterator<Item = char>| {
            chars.take_while(on_line).take(WINDOW).map(char::len_utf8).sum::<usize>()
        };
        let (start, end) = (range.start, range.start + width(&mut text[range].chars()));
        let before = &text[start - width(&mut text[..start].chars().rev())..start];
        let after = &text[end..end + width(&mut text[end..].chars())];
        let [before, marked, after] = [before, &text[start..end], after]
            .map(|part| printable(&part.replace('\t', " ")).into_owned());
        Self {
            start: position(start),
            end: position(end),
            highlight: before.len()..before.len() + marked.len(),
            line: if secrets::may_show_a_value(text, start) {
                String::new()
            } else {
                before + &marked + &after
            },
        }
    }
}
