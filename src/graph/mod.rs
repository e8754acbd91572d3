//! The one dependency graph: what each object is, what it needs and which stage it belongs to.

mod apart;
mod applications;
mod applied;
mod governed;
mod order;
mod placement;
mod role;
mod samples;
mod sync_waves;

use std::cell::OnceCell;

use foldhash::HashMap;

use apart::Folders;
pub use apart::{is_split, stages_in};
pub use role::Role;
pub use samples::Samples;
pub use sync_waves::SyncWaves;

use crate::applier::Listing;
use crate::config::marks::{self, Generated};
use crate::config::{Config, Stage, Stages};
use crate::finding::RuleId;
use crate::gatekeeper::{self, Class, Template};
use crate::krm::builtin::Resource;
use crate::krm::kustomization::Kustomizations;
use crate::krm::{
    GroupKind, Object, ObjectId, ObjectIx, Package, RelPath, Replaced, TypeFault, annotations,
    depends_on, kptfile,
};
use crate::near_miss::NearMisses;
use crate::schema::placeholder;

pub struct Graph<'a> {
    pub package: &'a Package<'a>,
    pub config: &'a Config,
    pub kustomizations: Kustomizations<'a>,
    pub listing: Listing,
    /// The stages that the package has once it is rendered.
    pub stages: Stages,
    pub stages_as_read: Stages,
    roles: Vec<Role>,
    rendered: Folders,
    /// The first deployed object of each identity.
    by_id: HashMap<ObjectId<'a>, ObjectIx>,
    templates: HashMap<&'a str, ObjectIx>,
    crds: HashMap<GroupKind<'a>, ObjectIx>,
    needs: Vec<Vec<ObjectIx>>,
    placement: Placement,
    /// The template that each unknown kind most likely means.
    misspellings: OnceCell<HashMap<String, Option<ObjectIx>>>,
}

#[derive(Default)]
struct Placement {
    stages: Vec<Stage>,
    /// The objects that wait in an earlier stage than their own, with their own.
    waiting: Vec<(ObjectIx, Stage)>,
    /// The objects that Flux may prune as they change stages, with the one that they leave.
    exposed: Vec<(ObjectIx, Stage)>,
}

impl<'a> Graph<'a> {
    pub fn new(package: &'a Package<'a>, config: &'a Config) -> Self {
        let kustomizations = Kustomizations::read(package);
        let stages = stages_in(package);
        let listing = Listing::new(package, &kustomizations, stages);
        let roles = role::assign(package, config, &kustomizations, &listing);
        let (mut by_id, mut templates, mut crds) =
            (HashMap::default(), HashMap::default(), HashMap::default());
        for ((ix, object), role) in package.objects().zip(&roles) {
            let Role::Deployed(class) = role else { continue };
            by_id.entry(gatekeeper::identity(object)).or_insert(ix);
            crds.extend(Resource::defined_by(object).map(|resource| (resource.group_kind, ix)));
            if let Some(kind) =
                (*class == Class::Template).then(|| Template(object).kind()).flatten()
            {
                templates.entry(kind).or_insert(ix);
            }
        }
        let mut graph = Self {
            package,
            config,
            kustomizations,
            listing,
            roles,
            rendered: Folders::rendered(package, stages),
            by_id,
            templates,
            crds,
            needs: Vec::new(),
            stages,
            stages_as_read: stages,
            placement: Placement::default(),
            misspellings: OnceCell::new(),
        };
        graph.needs = package.objects().map(|(ix, _)| graph.find_needs(ix)).collect();
        graph.placement = Placement::new(&graph);
        // An unseen output may have the third stage, whose deletion would take its objects along.
        let may_be_live =
            matches!(package.input.replaces, Replaced::Unseen) && !graph.waiting().is_empty();
        if graph.placement.stages.contains(&Stage::Governed) || may_be_live {
            graph.stages = Stages::Three;
        }
        graph
    }

    fn find_needs(&self, ix: ObjectIx) -> Vec<ObjectIx> {
        let declared = self.declared_entries(ix).filter_map(|entry| self.target_of(entry));
        let mut needs: Vec<_> = declared.chain(self.template_of(ix)).collect();
        needs.sort_unstable();
        needs.dedup();
        needs
    }

    pub fn role(&self, ix: ObjectIx) -> Role {
        self.roles[ix.index()]
    }

    /// `None` unless the object is deployed.
    pub fn class(&self, ix: ObjectIx) -> Option<Class> {
        match self.role(ix) {
            Role::Deployed(class) => Some(class),
            _ => None,
        }
    }

    pub fn with_role(
        &self,
        role: Role,
    ) -> impl Iterator<Item = (ObjectIx, &'a Object<'a>)> + Clone {
        self.package.objects().filter(move |(ix, _)| self.role(*ix) == role)
    }

    pub fn of_class(
        &self,
        class: Class,
    ) -> impl Iterator<Item = (ObjectIx, &'a Object<'a>)> + Clone {
        self.with_role(Role::Deployed(class))
    }

    pub fn deployed(&self) -> impl Iterator<Item = (ObjectIx, &'a Object<'a>)> + Clone {
        self.package.objects().filter(|(ix, _)| self.class(*ix).is_some())
    }

    pub fn id(&self, ix: ObjectIx) -> ObjectId<'a> {
        gatekeeper::identity(&self.package[ix])
    }

    pub fn find(&self, id: ObjectId<'_>) -> Option<ObjectIx> {
        self.by_id.get(&id).copied()
    }

    /// The object that a depends-on entry names, as written or with its placeholders' defaults.
    pub fn target_of(&self, entry: &str) -> Option<ObjectIx> {
        let find = |entry: &str| self.find(depends_on::parse(entry)?);
        // As written first, since the object's name may hold the same placeholder.
        find(entry).or_else(|| find(&placeholder::fill(entry)?))
    }

    /// The template that defines a constraint kind.
    pub fn template(&self, kind: &str) -> Option<ObjectIx> {
        self.templates.get(kind).copied()
    }

    /// The CRD in the package that defines a kind.
    pub fn crd(&self, kind: GroupKind<'_>) -> Option<ObjectIx> {
        self.crds.get(&kind).copied()
    }

    /// The kinds that the package's templates define, sorted.
    pub fn template_kinds(&self) -> Vec<(&'a str, ObjectIx)> {
        let mut kinds: Vec<_> = self.templates.iter().map(|(&kind, &ix)| (kind, ix)).collect();
        kinds.sort_unstable();
        kinds
    }

    /// `None` unless the object is a constraint and its template is in the package.
    pub fn template_of(&self, ix: ObjectIx) -> Option<ObjectIx> {
        (self.class(ix)? == Class::Constraint).then(|| self.template(self.package[ix].kind()))?
    }

    /// Whether this was surely meant to be deployed, and its type keys keep it from that.
    pub fn loses_an_object(&self, ix: ObjectIx) -> bool {
        let object = &self.package[ix];
        self.role(ix) == Role::Incomplete
            && TypeFault::of(object).is_some_and(|fault| fault.is_sure())
            && !self.is_unlisted(ix)
    }

    /// Whether the user keeps a root kustomization that leaves it out, whoever applies the package.
    pub fn is_unlisted(&self, ix: ObjectIx) -> bool {
        self.package[ix].file.as_ref().is_some_and(|file| self.listing.leaves_out(file))
    }

    pub fn is_constraint_without_api_version(&self, ix: ObjectIx) -> bool {
        let (object, kind) = (&self.package[ix], self.package[ix].kind());
        self.role(ix) == Role::Incomplete
            && matches!(TypeFault::of(object), Some(TypeFault::Missing("apiVersion")))
            && (self.template(kind).is_some()
                || self.config.is_external(kind)
                || object.node.dig(&["spec", "match", "kinds"]).is_some())
    }

    /// The template, and its kind, that a constraint with no template most likely means.
    pub fn misspelt_template(&self, ix: ObjectIx) -> Option<(&'a str, ObjectIx)> {
        let meant = *self
            .misspellings
            .get_or_init(|| self.find_misspellings())
            .get(self.package[ix].kind())?;
        meant.and_then(|template| Some((Template(&self.package[template]).kind()?, template)))
    }

    fn find_misspellings(&self) -> HashMap<String, Option<ObjectIx>> {
        // K8sAllowedReposv2 is another template than K8sAllowedRepos, not a typo of it.
        fn unversioned(kind: &str) -> &str {
            let stem = kind.trim_end_matches(|c: char| c.is_ascii_digit());
            stem.strip_suffix(['v', 'V']).filter(|_| stem != kind).unwrap_or(kind)
        }
        let (known, mut meant) = (OnceCell::new(), HashMap::default());
        for kind in self.of_class(Class::Constraint).map(|(_, constraint)| constraint.kind()) {
            if self.template(kind).is_none() && !self.config.is_external(kind) {
                let known = known.get_or_init(|| NearMisses::new(self.templates.keys().copied()));
                meant.entry(kind.to_owned()).or_insert_with(|| {
                    self.template(known.closest(kind, |other| {
                        unversioned(other) != unversioned(kind) || other.eq_ignore_ascii_case(kind)
                    })?)
                });
            }
        }
        meant
    }

    /// The entries of a deployed object's depends-on annotation, as written.
    pub fn declared_entries(&self, ix: ObjectIx) -> impl Iterator<Item = &'a str> + use<'a> {
        let annotation =
            self.class(ix).and_then(|_| self.package[ix].annotation(annotations::DEPENDS_ON));
        depends_on::entries(annotation.unwrap_or_default())
    }

    /// The place among a constraint's entries of the one that names its own template.
    pub fn declared_link(&self, ix: ObjectIx) -> Option<usize> {
        let template = || self.template_of(ix).map(|template| self.id(template));
        self.declared_entries(ix)
            .position(|entry| depends_on::parse(entry).is_some_and(|id| Some(id) == template()))
    }

    /// Whether an entry names a template that is not in the package, which gatefold drops. On any
    /// other object than a constraint that is a mistake, unless the template is known as external.
    pub fn is_edge_to_absent_template(&self, ix: ObjectIx, target: ObjectId<'_>) -> bool {
        target.group_kind == gatekeeper::TEMPLATE
            && self.find(target).is_none()
            && (self.class(ix) == Some(Class::Constraint) || self.config.is_external(target.name))
    }

    /// What the object waits for: its template, and what its annotation names.
    pub fn needs(&self, ix: ObjectIx) -> &[ObjectIx] {
        &self.needs[ix.index()]
    }

    /// Its Namespace and its CRD, which appliers put first unasked.
    pub fn implicit_needs(&self, ix: ObjectIx) -> impl Iterator<Item = ObjectIx> + use<> {
        let namespace = self.id(ix).namespace.map(|name| ObjectId {
            group_kind: GroupKind::NAMESPACE,
            namespace: None,
            name,
        });
        let crd = self.crds.get(&self.package[ix].group_kind).copied();
        namespace.and_then(|id| self.find(id)).into_iter().chain(crd)
    }

    pub fn all_needs(&self, ix: ObjectIx) -> impl Iterator<Item = ObjectIx> {
        self.needs(ix).iter().copied().chain(self.implicit_needs(ix))
    }

    pub fn stage(&self, ix: ObjectIx) -> Stage {
        self.placement.stages[ix.index()]
    }

    /// The objects that wait in an earlier stage than their own, which is given with each.
    pub fn waiting(&self) -> &[(ObjectIx, Stage)] {
        &self.placement.waiting
    }

    /// The objects that Flux may prune as they change stages, with the one that they leave.
    pub fn exposed(&self) -> &[(ObjectIx, Stage)] {
        &self.placement.exposed
    }

    /// Whether the output has a `pre/` and a `post/`.
    pub fn is_to_be_split(&self) -> bool {
        let mut constraints = self.of_class(Class::Constraint).map(|(ix, _)| ix);
        let is_paired = |ix| self.template_of(ix).is_some() && self.rendered_apart(ix).is_none();
        self.config.split()
            && self.config.stage.is_none()
            && self.package.has_files()
            && (constraints.any(is_paired) || is_split(self.package, &RelPath::default()))
    }

    /// The Flux Kustomization that applies a stage.
    pub fn flux_kustomization(&self, stage: Stage) -> Option<(ObjectIx, &'a Object<'a>)> {
        self.with_role(Role::Flux).find(|(ix, object)| {
            Generated::of(object) == Some(Generated::flux(stage))
                && self.rendered_apart(*ix).is_none()
        })
    }

    pub fn ignores(&self, ix: ObjectIx, rule: RuleId) -> bool {
        self.config.ignore.contains(&rule)
            || (rule == RuleId::Split && self.rendered_apart(ix).is_some())
            || marks::ignored(&self.package[ix]).any(|id| id == <&str>::from(rule))
    }

    /// The nested package that holds the object, if that was rendered by itself.
    pub fn rendered_apart(&self, ix: ObjectIx) -> Option<RelPath> {
        self.rendered.holding(&self.package[ix])
    }

    /// Whether this is a stand-in CRD that `emitCRDs` no longer needs.
    pub fn is_orphan_stand_in(&self, ix: ObjectIx) -> bool {
        let object = &self.package[ix];
        let has_template = || {
            let name = object.name.split('.').next().unwrap_or_default();
            self.find(ObjectId { group_kind: gatekeeper::TEMPLATE, namespace: None, name })
                .is_some()
        };
        self.config.emit_crds
            && Generated::of(object) == Some(Generated::StandInCrd)
            && !has_template()
            && !self.ignores(ix, RuleId::StandInCrd)
    }

    /// The objects that hold an inventory, and their folders.
    pub fn inventories(&self) -> impl Iterator<Item = (ObjectIx, RelPath)> {
        let holders = self.with_role(Role::Kptfile).chain(self.with_role(Role::Inventory));
        holders
            .filter(|(_, object)| kptfile::holds_inventory(object))
            .filter_map(|(ix, object)| Some((ix, object.folder()?)))
    }

    pub fn inventory_in(&self, folder: &RelPath) -> Option<ObjectIx> {
        self.inventories().find(|(_, found)| found == folder).map(|(ix, _)| ix)
    }
}
