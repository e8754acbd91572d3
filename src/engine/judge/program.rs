//! A template's code, compiled on first use by the engine that Gatekeeper would choose.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::patience::LostTime;
use crate::engine::contain::contained;
use crate::engine::obstacle::Obstacle;
use crate::engine::reads::{Reads, Root, Step};
use crate::engine::{cel, rego};
use crate::gatekeeper::Template;
use crate::gatekeeper::code::{Engine, Rego, Target};
use crate::gatekeeper::versions::Feature;
use crate::krm::Object;
use crate::yaml::Node;

pub struct TemplateProgram<'a> {
    pub template: &'a Object<'a>,
    /// The engine to use where the template has both.
    preferred: Engine,
    /// Those that the webhook runs it for. None means all.
    operations: Vec<&'a str>,
    compiled: OnceLock<Result<Compiled<'a>, Obstacle>>,
    pub(super) lost: LostTime,
    may_read_namespace: OnceLock<bool>,
}

pub(super) struct Compiled<'a> {
    pub code: Code<'a>,
    pub lookups: Lookups,
    pub reads_user: bool,
    /// What Gatekeeper must have for the code to compile.
    pub needs: Vec<Feature>,
}

pub(super) enum Code<'a> {
    Rego(rego::evaluate::RegoProgram),
    Cel(cel::evaluate::CelProgram<'a>),
}

/// The kinds that the code looks for in `data.inventory`.
#[derive(Clone, PartialEq, Eq)]
pub enum Lookups {
    Kinds(BTreeSet<String>),
    Any,
}

impl Lookups {
    pub const NONE: Self = Self::Kinds(BTreeSet::new());

    pub fn includes(&self, kind: &str) -> bool {
        match self {
            Self::Kinds(kinds) => kinds.contains(kind),
            Self::Any => true,
        }
    }

    pub fn of(reads: &Reads) -> Self {
        let mut kinds = BTreeSet::new();
        for read in reads.under(Root::Inventory) {
            // `cluster[apiVersion][kind]` or `namespace[namespace][apiVersion][kind]`.
            let depth = match read.steps.first() {
                Some(Step::Key(scope)) if scope == "cluster" => 2,
                Some(Step::Key(_)) => 3,
                _ => return Self::Any,
            };
            let goes_on = || {
                let mut others = reads.under(Root::Inventory).map(|other| &other.steps);
                others.any(|steps| steps.len() > read.steps.len() && steps.starts_with(&read.steps))
            };
            match read.steps.get(depth) {
                Some(Step::Key(kind)) => drop(kinds.insert(kind.clone())),
                None if goes_on() => {}
                _ => return Self::Any,
            }
        }
        Self::Kinds(kinds)
    }
}

impl<'a> TemplateProgram<'a> {
    pub fn new(template: &'a Object<'a>, preferred: Engine) -> Self {
        Self {
            template,
            preferred,
            operations: Target::of(template.node)
                .map(|it| it.0.node.texts_at(&["operations"]))
                .unwrap_or_default(),
            compiled: OnceLock::new(),
            may_read_namespace: OnceLock::new(),
            lost: LostTime::default(),
        }
    }

    pub(super) fn compiled(&self) -> Result<&Compiled<'a>, Obstacle> {
        self.compiled
            .get_or_init(|| contained(|| self.compile())?)
            .as_ref()
            .map_err(Obstacle::clone)
    }

    /// Why none of its constraints can be judged.
    pub fn obstacle(&self) -> Option<Obstacle> {
        self.compiled().err()
    }

    pub fn lookups(&self) -> Lookups {
        self.compiled().map_or(Lookups::NONE, |compiled| compiled.lookups.clone())
    }

    pub fn may_print(&self) -> bool {
        self.compiled().is_ok_and(|it| matches!(&it.code, Code::Rego(code) if code.may_print()))
    }

    pub fn reads_user(&self) -> bool {
        self.compiled().is_ok_and(|compiled| compiled.reads_user)
    }

    /// Whether its CEL names what only the API server declares.
    pub(super) fn needs_api_server(&self) -> bool {
        self.has_cel()
            && matches!(self.compiled(), Ok(Compiled { code: Code::Cel(code), .. }) if code.needs_api_server)
    }

    pub(super) fn has_cel(&self) -> bool {
        Target::of(self.template.node).is_some_and(|target| target.source(Engine::Cel).is_some())
    }

    /// Goes by its text, so it needs no engine.
    pub(super) fn may_read_namespace(&self) -> bool {
        let mentions = |spec: Node<'_>| spec.to_json().to_string().contains("namespaceObject");
        *self
            .may_read_namespace
            .get_or_init(|| self.template.node.get("spec").is_some_and(mentions))
    }

    /// Whether the webhook runs it for this operation.
    pub(super) fn is_for(&self, operation: &str) -> bool {
        self.operations.is_empty() || self.operations.iter().any(|it| ["*", operation].contains(it))
    }

    fn compile(&self) -> Result<Compiled<'a>, Obstacle> {
        let unusable = |why: &str| Obstacle::Unusable(format!("its template {why}"));
        if Template(self.template)
            .kind()
            .is_none_or(|kind| kind.to_lowercase() != self.template.name)
        {
            return Err(unusable("is not named after its kind in lower case"));
        }
        let target = Target::of(self.template.node)
            .filter(|target| target.0.node.text_at(&["target"]) == Some(Target::NAME))
            .ok_or_else(|| unusable("does not have Gatekeeper's target"))?;
        match (target.source(Engine::Cel), target.rego()) {
            (Some(source), rego) if self.preferred == Engine::Cel || rego.is_none() => {
                let (program, reads) = cel::evaluate::CelProgram::new(&source)?;
                let reads_user = reads_user(&reads);
                Ok(Compiled {
                    code: Code::Cel(program),
                    lookups: Lookups::NONE,
                    reads_user,
                    needs: Vec::new(),
                })
            }
            (_, Some(rego)) => compile_rego(&rego),
            _ => Err(unusable("has no code")),
        }
    }
}

fn compile_rego<'a>(rego: &Rego<'_>) -> Result<Compiled<'a>, Obstacle> {
    let (checked, program) = rego::compile(rego);
    let code = Code::Rego(program?);
    let texts: Vec<_> = rego.modules.iter().map(|module| module.text()).collect();
    let mentions = |word| texts.iter().any(|text| text.contains(word));
    let (lookups, reads_user) = match &checked.reads {
        Some(reads) => (Lookups::of(reads), reads_user(reads)),
        None => {
            (if mentions("inventory") { Lookups::Any } else { Lookups::NONE }, mentions("userInfo"))
        }
    };
    let needs = checked.reads.iter().flat_map(|reads| &reads.needs).map(|it| it.0).collect();
    Ok(Compiled { code, lookups, reads_user, needs })
}

fn reads_user(reads: &Reads) -> bool {
    reads.under(Root::Review).any(|read| read.steps.first().and_then(Step::key) == Some("userInfo"))
}
