//! What a rule has to say: what is wrong, where, what to do, and the changes that do it.

use std::borrow::Cow;
use std::ops::Range;

use serde::Serialize;
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use crate::krm::{Change, ObjectIx, RelPath};
use crate::yaml::{Edit, Path};

/// Every rule, in the order of running. The kebab-case name is the rule's id, its file below
/// `rules/` and its section in `docs/rules.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum RuleId {
    InvalidAnnotation,
    AmbiguousMerge,
    RepeatedKey,
    DuplicateObject,
    ForbiddenKind,
    NameLength,
    ObjectType,
    UnservedKind,
    ObjectMetadata,
    ObjectSchema,
    UnknownField,
    NullField,
    TemplateKind,
    TemplateName,
    TemplateTargets,
    TemplateSchema,
    TemplateEngine,
    InvalidRego,
    InvalidCel,
    AbsentInput,
    OptionalField,
    Bypass,
    ConstraintApiVersion,
    ConstraintKind,
    ConstraintParameters,
    MissingParameter,
    MisspeltParameter,
    EnforcementAction,
    InvalidSelector,
    MatchesNothing,
    IgnoredMatch,
    WrongWorkload,
    MissingTemplate,
    InvalidMutator,
    MutatorField,
    ImmutableField,
    MutatorConflict,
    InvalidExpansion,
    ExpansionSource,
    InvalidProvider,
    MissingProvider,
    GatekeeperVersion,
    UnreadConfig,
    IgnoreLabel,
    InventorySync,
    NeverSent,
    LockOut,
    SelfDenial,
    UnsafeChange,
    WeakerEnforcement,
    Unjudged,
    UnreadableFile,
    UnreadPolicy,
    NotBuilt,
    NothingChecked,
    InvalidDependency,
    DependencyCycle,
    StageOrder,
    StrayConfig,
    LeftOut,
    MissingResource,
    Upstream,
    SetterCopies,
    ClusterScope,
    DependsOn,
    StandInCrd,
    KustomizationMarker,
    Autopilot,
    WebhookCoverage,
    PolicyCoverage,
    GuessedPlural,
    ArgocdHook,
    ArgocdOrder,
    ArgocdPrune,
    ArgocdServerSide,
    ConfigSyncEdge,
    Quantity,
    FractionalBytes,
    ClusterIp,
    GatewayDefaults,
    SchemaDefaults,
    CaBundle,
    CreationTimestamp,
    CrdStatus,
    PreserveUnknownFields,
    Split,
    Stage,
    Flux,
    FluxMove,
    FluxSubstitution,
    Deploy,
    NotEnforced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

#[derive(Clone, Debug)]
pub enum Place {
    Package,
    File(RelPath),
    Field(ObjectIx, Path),
}

impl Place {
    pub fn object(&self) -> Option<ObjectIx> {
        match self {
            Self::Field(object, _) => Some(*object),
            _ => None,
        }
    }
}

impl From<ObjectIx> for Place {
    fn from(object: ObjectIx) -> Self {
        Self::Field(object, Path::of(&["metadata", "name"]))
    }
}

impl From<(ObjectIx, Path)> for Place {
    fn from((object, field): (ObjectIx, Path)) -> Self {
        Self::Field(object, field)
    }
}

/// What a package lacks. Another part of its repository may have it, and where none has, it is enough
/// to say so once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Lack {
    /// For this kind.
    Template(String),
    /// Of these kinds.
    Sync(String),
    Exemption,
    Expansion,
    /// A mutating webhook that is sent no updates.
    CreationOnly,
    Provider(String),
    /// An engine for templates with this target.
    Target(String),
}

#[derive(Debug)]
pub struct Finding {
    pub rule: RuleId,
    pub severity: Severity,
    pub place: Place,
    /// The bytes of the field's text that it is about, as in a block of Rego.
    pub within: Option<Range<usize>>,
    /// A second object that has a part in it.
    pub related: Option<ObjectIx>,
    pub lack: Option<Lack>,
    pub message: String,
    pub help: Cow<'static, str>,
    /// Whether gatefold itself fixes this. It stays true after `changes` have been taken.
    pub is_fix: bool,
    pub changes: Vec<Change>,
}

/// Collects the findings of one rule.
pub struct Findings {
    pub rule: RuleId,
    pub found: Vec<Finding>,
}

impl Findings {
    pub fn new(rule: RuleId) -> Self {
        Self { rule, found: Vec::new() }
    }

    fn add(
        &mut self,
        severity: Severity,
        place: Place,
        message: String,
        help: Cow<'static, str>,
    ) -> &mut Finding {
        let (rule, changes, last) = (self.rule, Vec::new(), self.found.len());
        self.found.push(Finding {
            rule,
            severity,
            place,
            within: None,
            related: None,
            lack: None,
            message,
            help,
            is_fix: false,
            changes,
        });
        &mut self.found[last]
    }

    pub fn error(
        &mut self,
        place: impl Into<Place>,
        message: impl Into<String>,
        help: impl Into<Cow<'static, str>>,
    ) -> &mut Finding {
        self.add(Severity::Error, place.into(), message.into(), help.into())
    }

    pub fn warning(
        &mut self,
        place: impl Into<Place>,
        message: impl Into<String>,
        help: impl Into<Cow<'static, str>>,
    ) -> &mut Finding {
        self.add(Severity::Warning, place.into(), message.into(), help.into())
    }

    pub fn info(
        &mut self,
        place: impl Into<Place>,
        message: String,
        help: impl Into<Cow<'static, str>>,
    ) -> &mut Finding {
        self.add(Severity::Info, place.into(), message, help.into())
    }

    pub fn note(&mut self, message: String, help: impl Into<Cow<'static, str>>) {
        self.info(Place::Package, message, help);
    }

    /// Word `message` as a command, so that it reads well both as done and as pending.
    pub fn fix(
        &mut self,
        place: impl Into<Place>,
        message: impl Into<String>,
        changes: Vec<Change>,
    ) {
        let help = "`gatefold render`, or the function in its fix mode, makes this change";
        let finding = self.add(Severity::Info, place.into(), message.into(), help.into());
        (finding.is_fix, finding.changes) = (true, changes);
    }

    /// A fix that edits one object.
    pub fn edit(
        &mut self,
        object: ObjectIx,
        field: Path,
        message: impl Into<String>,
        edits: impl IntoIterator<Item = Edit>,
    ) {
        let changes = edits.into_iter().map(|edit| Change::Edit(object, edit)).collect();
        self.fix((object, field), message, changes);
    }
}

/// Joins names as a sentence does: `a, b and c`. A long list is cut short.
pub fn listing<T: ToString>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    const LONGEST: usize = 50;
    let mut items = items.into_iter();
    let mut names: Vec<_> = items.by_ref().take(LONGEST).map(|item| item.to_string()).collect();
    if let more @ 1.. = items.count() {
        names.push(format!("{more} more"));
    }
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => {
            format!("{} {conjunction} {last}", rest.join(", "))
        }
        _ => names.concat(),
    }
}

/// `1 template`, `2 templates`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
