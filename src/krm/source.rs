//! The texts that a package is read from, and what makes one unusable.

use std::cell::OnceCell;
use std::fmt;
use std::sync::Arc;

use super::{Provenance, RelPath};
use crate::secrets;
use crate::yaml::{self, Encoding, LineIndex, Position, RepeatedKey, Tolerance, Tree};

/// Whether a `.krmignore` hides a file. `kpt live apply` honours only the root's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Visible,
    HiddenByRoot,
    HiddenByNested,
    /// By `exclude` in `gatefold.toml`, which no applier reads.
    Excluded,
}

#[derive(Clone, Debug)]
pub struct Source {
    /// How messages name it.
    pub label: String,
    /// `None` for standard input.
    pub path: Option<RelPath>,
    pub tree: Tree,
    pub encoding: Encoding,
    pub visibility: Visibility,
    /// Set if no person wrote this text.
    pub provenance: Option<Arc<dyn Provenance>>,
    pub tolerance: Tolerance,
    pub repeated_keys: Vec<RepeatedKey>,
    lines: OnceCell<LineIndex>,
}

impl Source {
    pub fn parse(label: String, path: Option<RelPath>, bytes: Vec<u8>) -> Result<Self, InputError> {
        Self::parse_with(label, path, bytes, Tolerance::None)
    }

    pub fn parse_with(
        label: String,
        path: Option<RelPath>,
        bytes: Vec<u8>,
        tolerance: Tolerance,
    ) -> Result<Self, InputError> {
        let parsed = Encoding::decode(bytes)
            .and_then(|(encoding, text)| Ok((encoding, Tree::parse_with(text, tolerance)?)));
        secrets::learn_names([&*label]);
        match parsed {
            Ok((encoding, (tree, repeated_keys))) => {
                secrets::learn_tree(&tree);
                let (visibility, lines) = (Visibility::Visible, OnceCell::new());
                Ok(Self {
                    label,
                    path,
                    tree,
                    encoding,
                    visibility,
                    provenance: None,
                    tolerance,
                    repeated_keys,
                    lines,
                })
            }
            Err((error, text)) => {
                secrets::learn_text(&text);
                let is_foreign = !mentions_a_kind(&text);
                let error = blame_helm(&text, error);
                let position = Position::of(&text, error.offset);
                Err(InputError { label, position, message: error.message, is_foreign })
            }
        }
    }

    /// The bytes that were parsed.
    pub fn bytes(&self) -> Vec<u8> {
        self.encoding.encode(self.tree.text().to_owned())
    }

    pub fn position(&self, offset: usize) -> Position {
        let text = self.tree.text();
        self.lines.get_or_init(|| LineIndex::new(text)).position(text, offset)
    }

    pub fn error(&self, offset: usize, message: impl Into<String>) -> InputError {
        let position = self.position(offset);
        InputError {
            label: self.label.clone(),
            position,
            message: message.into(),
            is_foreign: false,
        }
    }

    /// Like [`Self::error`], but blames Helm if it left braces near `offset`.
    pub(super) fn syntax_error(&self, offset: usize, message: &str) -> InputError {
        self.edit_error(blame_helm(
            self.tree.text(),
            yaml::Error { offset, message: message.to_owned() },
        ))
    }

    pub(super) fn edit_error(&self, error: yaml::Error) -> InputError {
        self.error(error.offset, error.message)
    }
}

/// Whether unreadable text may have been meant for Kubernetes. In doubt it was.
fn mentions_a_kind(text: &str) -> bool {
    let text = text.replace('\0', "").to_ascii_lowercase();
    text.contains("apiversion") || text.lines().any(|line| line.starts_with("kind:"))
}

/// Blames Helm for braces on the line where reading failed, or opening an earlier line. Braces
/// elsewhere may be data, such as an alert's text, so they only earn a hint.
fn blame_helm(text: &str, error: yaml::Error) -> yaml::Error {
    const ADVICE: &str =
        "run `helm template` and pipe its output to gatefold, or list the chart in .krmignore";
    let (mut start, mut has_braces) = (0, false);
    for line in text.split_inclusive('\n') {
        let is_near = (start..start + line.len()).contains(&error.offset);
        if let Some(braces) = line.find("{{").filter(|&column| is_near || column == 0) {
            return yaml::Error {
                offset: start + braces,
                message: format!("this is an unrendered Helm template; {ADVICE}"),
            };
        }
        has_braces |= line.contains("{{");
        start += line.len();
        if start > error.offset {
            break;
        }
    }
    if !has_braces {
        return error;
    }
    yaml::Error {
        message: format!("{}. If this is an unrendered Helm template, {ADVICE}", error.message),
        ..error
    }
}

/// What an [`Input`] was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One text, answered in kind. Objects have files only if annotations say so.
    Stream,
    /// A package whose files are all known, and can be moved.
    Folder,
    /// Single files, which have no package to be split into.
    LooseFiles,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub form: Form,
    pub sources: Vec<Source>,
    /// Files that hold no YAML.
    pub other_files: Vec<RelPath>,
    /// Symbolic links that may lead to manifests.
    pub links: Vec<RelPath>,
    /// Folders that hold the package's own rendered output, and are not read.
    pub outputs: Vec<RelPath>,
    /// Folders that hold a Helm chart. Their files are among the others, unread.
    pub charts: Vec<RelPath>,
    pub unbuilt: Vec<Unbuilt>,
    /// Whether it is, or is about to be, a copy that `-o` keeps in step with its source.
    pub is_output: bool,
    pub replaces: Replaced,
    /// Files that look like manifests and cannot be parsed.
    pub unreadable: Vec<InputError>,
    /// The folder as messages name it; empty for the working directory.
    pub label_prefix: String,
}

/// The files that an input's output takes the place of.
#[derive(Clone, Debug)]
pub enum Replaced {
    Itself,
    Nothing,
    Output(Box<Input>),
    /// An output that may be live, and that was not kept.
    Unseen,
}

impl Input {
    pub fn new(form: Form, sources: Vec<Source>) -> Self {
        Self {
            form,
            sources,
            other_files: Vec::new(),
            links: Vec::new(),
            outputs: Vec::new(),
            charts: Vec::new(),
            unbuilt: Vec::new(),
            is_output: false,
            replaces: Replaced::Itself,
            unreadable: Vec::new(),
            label_prefix: String::new(),
        }
    }

    /// The index of the source at `path`. They are sorted, but one may have been added at the end.
    pub fn source_at(&self, path: &RelPath) -> Option<usize> {
        let is_it = |source: &Source| source.path.as_ref() == Some(path);
        let sorted = self.sources.binary_search_by(|source| source.path.as_ref().cmp(&Some(path)));
        sorted.ok().or_else(|| {
            self.sources.last().filter(|last| is_it(last)).map(|_| self.sources.len() - 1)
        })
    }

    pub fn text_at(&self, path: &RelPath) -> Option<&str> {
        Some(self.sources[self.source_at(path)?].tree.text())
    }

    /// How messages name one of its files.
    pub fn label(&self, file: &RelPath) -> String {
        match self.label_prefix.as_str() {
            "" => file.to_string(),
            folder if file.is_root() => folder.to_owned(),
            folder => format!("{}/{file}", folder.trim_end_matches('/')),
        }
    }
}

/// An overlay or a chart that could not be built.
#[derive(Clone, Debug)]
pub struct Unbuilt {
    /// Its kustomization or its `Chart.yaml`.
    pub file: RelPath,
    pub reason: String,
    pub help: &'static str,
    /// Whether it is what the user asked about, and nothing can stand in for it.
    pub is_fatal: bool,
}

/// Input or configuration that cannot be used at all.
#[derive(Clone, Debug, thiserror::Error)]
pub struct InputError {
    pub label: String,
    pub position: Position,
    pub message: String,
    /// The text is unreadable, but shows no sign of being a manifest.
    pub is_foreign: bool,
}

impl fmt::Display for InputError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Position { line, column } = self.position;
        write!(out, "{}: line {line}, column {column}: {}", self.label, self.message)
    }
}
