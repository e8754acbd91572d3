//! Policy packages from a seed, and edits of them. Both the simulator and the real Gatekeeper run these.
//!
//! Every constraint is about the ConfigMaps in the namespaces `a` and `b`, and [`probes`] are such.

use fastrand::Rng;
use serde_json::{Value, json};

pub const NAMESPACES: [&str; 2] = ["a", "b"];
const NAMES: [&str; 4] = ["n0", "n1", "n2", "n3"];
/// The kinds that can be synced.
pub const DATA: [&str; 2] = ["ServiceAccount", "PodTemplate"];
const LABELS: [&str; 3] = ["team", "owner", "unit"];

pub fn probes() -> Vec<Value> {
    let names = NAMES.into_iter().chain(["taken", "fine"]);
    let places = names.flat_map(|name| NAMESPACES.map(|namespace| (namespace, name)));
    let probe = |(namespace, name)| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}});
    places.map(probe).collect()
}

/// What has to be in the cluster: the namespaces, and the objects that policy looks up.
pub fn surroundings() -> Vec<Value> {
    let namespaces = NAMESPACES
        .map(|name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    let data = DATA.into_iter().flat_map(|kind| ["anchor", "taken"].map(|name| (kind, name)));
    let data = data.map(|(kind, name)| {
        let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "default"}});
        if kind == "PodTemplate" {
            object["template"] = json!({"spec": {"containers": [{"name": "c", "image": "c"}]}});
        }
        object
    });
    namespaces.into_iter().chain(data).collect()
}

/// How a template takes the names that it bans.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Dialect {
    Names,
    Renamed,
    /// One text with commas.
    Retyped,
    /// Without its parameter, it denies everything.
    Strict,
}

#[derive(Clone, Debug, PartialEq)]
struct Template {
    kind: &'static str,
    dialect: Dialect,
    wording: u8,
    has_spare_field: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Ban {
    template: usize,
    name: String,
    names: Vec<&'static str>,
    namespaces: Vec<&'static str>,
    action: &'static str,
    /// Whether it depends on the object before it.
    has_edge: bool,
    /// Whether kpt fills in its first name.
    is_filled_in: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    templates: [Template; 3],
    bans: Vec<Ban>,
    /// A label that a constraint needs and a mutator adds; the mutator's name; the parameter's name.
    label: Option<(&'static str, &'static str, &'static str)>,
    /// A kind that a constraint looks up, and whether a SyncSet syncs it rather than the Config.
    data: Option<(&'static str, bool)>,
    exempts_b: bool,
    made: usize,
}

/// The last of the templates is in CEL, and its constraints can be scoped to `vap.k8s.io`.
const CEL: usize = 2;

fn pick<T: Copy>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.usize(..all.len())]
}

fn some_of<T: Copy>(rng: &mut Rng, all: &[T]) -> Vec<T> {
    let mask = rng.usize(1..1 << all.len());
    all.iter().enumerate().filter(|(at, _)| mask >> at & 1 == 1).map(|(_, it)| *it).collect()
}

impl Policy {
    pub fn new(rng: &mut Rng) -> Self {
        let template =
            |kind| Template { kind, dialect: Dialect::Names, wording: 0, has_spare_field: false };
        let mut policy = Self {
            templates: ["Ban", "Block", "Bar"].map(template),
            bans: Vec::new(),
            label: (rng.u8(..4) == 0).then_some(("team", "stamp", "key")),
            data: (rng.u8(..4) == 0).then(|| (pick(rng, &DATA), rng.bool())),
            exempts_b: rng.u8(..4) == 0,
            made: 0,
        };
        (0..rng.usize(1..4)).for_each(|_| policy.add_ban(rng, Vec::new()));
        policy
    }

    /// With one to three edits.
    pub fn edited(&self, rng: &mut Rng) -> Self {
        let mut next = self.clone();
        while next.objects(false) == self.objects(false) {
            (0..rng.usize(1..4)).for_each(|_| next.edit(rng));
        }
        next
    }

    fn add_ban(&mut self, rng: &mut Rng, names: Vec<&'static str>) {
        let template = pick(rng, &[0, 0, 0, 1, 1, CEL]);
        self.made += 1;
        self.bans.push(Ban {
            template,
            name: format!("c{}", self.made),
            names: if names.is_empty() { some_of(rng, &NAMES) } else { names },
            namespaces: if rng.bool() { NAMESPACES.to_vec() } else { some_of(rng, &NAMESPACES) },
            action: if template == CEL && rng.bool() { "scoped" } else { "deny" },
            has_edge: rng.u8(..4) == 0,
            is_filled_in: rng.u8(..4) == 0,
        });
    }

    fn edit(&mut self, rng: &mut Rng) {
        let [at, other] = [(); 2].map(|()| rng.usize(..self.bans.len()));
        let template = &mut self.templates[self.bans[at].template];
        match rng.u8(..16) {
            0..=2 if template.kind == "Bar" => {
                template.dialect = pick(rng, &[Dialect::Names, Dialect::Renamed])
            }
            0..=2 => {
                template.dialect = pick(
                    rng,
                    &[Dialect::Names, Dialect::Renamed, Dialect::Retyped, Dialect::Strict],
                );
            }
            3 => template.wording = template.wording.wrapping_add(1) % 3,
            4 => template.has_spare_field ^= true,
            5 => self.bans[at].names = some_of(rng, &NAMES),
            6 => self.bans[at].namespaces = some_of(rng, &NAMESPACES),
            7 if self.bans[at].template == CEL => {
                self.bans[at].action = pick(rng, &["deny", "scoped"])
            }
            7 => self.bans[at].action = pick(rng, &["deny", "deny", "warn", "dryrun"]),
            // Checks move: between two constraints, to a new one, or with the old one going.
            8 => {
                let names = self.bans[at].names.clone();
                self.bans[at].names = std::mem::replace(&mut self.bans[other].names, names);
            }
            9 if self.bans.len() < 4 => {
                let moved = std::mem::replace(&mut self.bans[at].names, vec![pick(rng, &NAMES)]);
                self.add_ban(rng, moved);
            }
            9 | 10 => {
                let old = self.bans.remove(at);
                self.add_ban(rng, old.names);
            }
            11 if self.bans.len() > 1 => drop(self.bans.remove(at)),
            11 | 12 => self.exempts_b ^= true,
            13 => {
                let label = (
                    pick(rng, &LABELS),
                    pick(rng, &["stamp", "mark"]),
                    pick(rng, &["key", "label"]),
                );
                self.label = (rng.u8(..5) > 0).then_some(label);
            }
            14 => self.data = (rng.u8(..5) > 0).then(|| (pick(rng, &DATA), rng.bool())),
            _ => {
                self.label = self.label.map(|(_, name, key)| (pick(rng, &LABELS), name, key));
                self.data = self.data.map(|(_, is_set)| (pick(rng, &DATA), is_set));
            }
        }
    }

    /// With `for_kpt`, some parameters are left to kpt's apply-time mutation.
    pub fn objects(&self, for_kpt: bool) -> Vec<Value> {
        let mut objects = vec![self.config()];
        if let Some((kind, is_in_set)) = self.data {
            let synced = json!({"gvks": [{"group": "", "version": "v1", "kind": kind}]});
            objects.extend(
                is_in_set
                    .then(|| object("syncset.gatekeeper.sh/v1alpha1", "SyncSet", "data", synced)),
            );
            let shelf = format!("data.inventory.namespace[\"default\"].v1.{kind}");
            let code = rego(
                &[
                    &format!("{shelf}[input.review.object.metadata.name]"),
                    &format!("not {shelf}.anchor"),
                ],
                0,
            );
            objects.extend([
                template("Taken", json!({}), code),
                constraint("Taken", "taken", &NAMESPACES, json!({})),
            ]);
        }
        if let Some((label, name, key)) = self.label {
            let spec = json!({
                "match": matching(&NAMESPACES), "location": format!("metadata.labels.{label}"),
                "parameters": {"assign": {"value": "x"}},
            });
            let code = rego(
                &[&format!("not input.review.object.metadata.labels[input.parameters.{key}]")],
                0,
            );
            objects.extend([
                template("Need", json!({key: {"type": "string"}}), code),
                constraint("Need", "need", &NAMESPACES, json!({key: label})),
                object("mutations.gatekeeper.sh/v1", "AssignMetadata", name, spec),
            ]);
        }
        for (at, each) in self.templates.iter().enumerate() {
            let mut bans = self.bans.iter().filter(|ban| ban.template == at).peekable();
            let before = objects.last().map(edge_to).unwrap_or_default();
            objects.extend(bans.peek().map(|_| each.object()));
            for (place, ban) in bans.enumerate() {
                let edge = if place == 0 {
                    before.clone()
                } else {
                    objects.last().map(edge_to).unwrap_or_default()
                };
                objects.extend(ban.objects(each, &edge, self.exempts_b, for_kpt));
            }
        }
        objects
    }

    fn config(&self) -> Value {
        let excluded = ["kube-system"].into_iter().chain(self.exempts_b.then_some("b"));
        let mut spec = json!({"match": [{"processes": ["*"], "excludedNamespaces": excluded.collect::<Value>()}]});
        if let Some((kind, false)) = self.data {
            spec["sync"] = json!({"syncOnly": [{"group": "", "version": "v1", "kind": kind}]});
        }
        let mut config = object("config.gatekeeper.sh/v1alpha1", "Config", "config", spec);
        config["metadata"]["namespace"] = "gatekeeper-system".into();
        config
    }
}

impl Template {
    fn parameter(&self) -> &'static str {
        match self.dialect {
            Dialect::Names | Dialect::Retyped => "names",
            Dialect::Renamed => "list",
            Dialect::Strict => "banned",
        }
    }

    fn object(&self) -> Value {
        let (key, name) = (self.parameter(), "input.review.object.metadata.name");
        let mut properties = match self.dialect {
            Dialect::Retyped => json!({key: {"type": "string"}}),
            _ => json!({key: {"type": "array", "items": {"type": "string"}}}),
        };
        if self.has_spare_field {
            properties["spare"] = json!({"type": "string"});
        }
        let is_listed = format!("{name} == input.parameters.{key}[_]");
        let code = match self.dialect {
            _ if self.kind == "Bar" => {
                let expression = format!("!(object.metadata.name in variables.params.{key})");
                let source = json!({"validations": [{"expression": expression, "message": format!("no {}", self.wording)}]});
                json!({"code": [{"engine": "K8sNativeValidation", "source": source}]})
            }
            Dialect::Retyped => {
                rego(&[&format!("{name} == split(input.parameters.{key}, \",\")[_]")], self.wording)
            }
            Dialect::Strict => {
                rego(&[&is_listed, &format!("not input.parameters.{key}")], self.wording)
            }
            _ => rego(&[&is_listed], self.wording),
        };
        template(self.kind, properties, code)
    }
}

impl Ban {
    /// The constraint comes last.
    fn objects(
        &self,
        template: &Template,
        edge: &str,
        exempts_b: bool,
        for_kpt: bool,
    ) -> Vec<Value> {
        let (mut names, key) = (self.names.clone(), template.parameter());
        let (is_text, is_filled_in) =
            (template.dialect == Dialect::Retyped, self.is_filled_in && for_kpt);
        let source = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": self.name, "namespace": "default"}, "data": {"first": names[0]}});
        if is_filled_in {
            names[0] = "${first}";
        }
        let value = if is_text { json!(names.join(",")) } else { json!(names) };
        // An admission policy knows no exemptions, so it stays out of the namespace that can have one.
        // And one that is sent nothing at all would fail the deploy.
        let is_moved = self.template == CEL || (exempts_b && self.namespaces == ["b"]);
        let namespaces = if is_moved { &["a"] } else { &self.namespaces[..] };
        let mut object = constraint(template.kind, &self.name, namespaces, json!({key: value}));
        match self.action {
            "deny" => {}
            action => object["spec"]["enforcementAction"] = action.into(),
        }
        if self.action == "scoped" {
            object["spec"]["scopedEnforcementActions"] =
                json!([{"action": "deny", "enforcementPoints": [{"name": "vap.k8s.io"}]}]);
        }
        if self.has_edge {
            object["metadata"]["annotations"]["config.kubernetes.io/depends-on"] = edge.into();
        }
        if is_filled_in {
            let substitution = json!([{
                "sourceRef": {"kind": "ConfigMap", "name": self.name, "namespace": "default"}, "sourcePath": "$.data.first",
                "targetPath": format!("$.spec.parameters.{key}{}", if is_text { "" } else { "[0]" }), "token": "${first}",
            }]);
            object["metadata"]["annotations"]["config.kubernetes.io/apply-time-mutation"] =
                substitution.to_string().into();
        }
        is_filled_in.then_some(source).into_iter().chain([object]).collect()
    }
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn edge_to(object: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (version, kind, metadata) =
        (text(&object["apiVersion"]), text(&object["kind"]), &object["metadata"]);
    let place = metadata["namespace"]
        .as_str()
        .map(|name| format!("namespaces/{name}/"))
        .unwrap_or_default();
    format!(
        "{}/{place}{kind}/{}",
        version.split('/').next().unwrap_or_default(),
        text(&metadata["name"])
    )
}

/// A violation for each of the conditions.
fn rego(conditions: &[&str], wording: u8) -> Value {
    let rules = conditions
        .iter()
        .map(|it| format!("violation[{{\"msg\": \"no {wording}\"}}] {{\n  {it}\n}}\n"));
    json!({"rego": format!("package p\n{}", rules.collect::<String>())})
}

fn template(kind: &str, properties: Value, mut target: Value) -> Value {
    target["target"] = "admission.k8s.gatekeeper.sh".into();
    let validation = json!({"openAPIV3Schema": {"type": "object", "properties": properties}});
    let spec = json!({"crd": {"spec": {"names": {"kind": kind}, "validation": validation}}, "targets": [target]});
    object("templates.gatekeeper.sh/v1", "ConstraintTemplate", &kind.to_lowercase(), spec)
}

fn matching(namespaces: &[&str]) -> Value {
    json!({"kinds": [{"apiGroups": [""], "kinds": ["ConfigMap"]}], "namespaces": namespaces})
}

fn constraint(kind: &str, name: &str, namespaces: &[&str], parameters: Value) -> Value {
    let mut spec = json!({"match": matching(namespaces)});
    if parameters != json!({}) {
        spec["parameters"] = parameters;
    }
    object("constraints.gatekeeper.sh/v1beta1", kind, name, spec)
}
