//! Gatekeeper for a test cluster: the stand-in, or the real controller if `GATEKEEPER` names it.

use std::path::PathBuf;
use std::{env, fs};

use serde_json::{Value, json};

use super::cluster::{Cluster, assert_only_loopback, free_port};
use super::{manifests, objects, repository};

pub fn real_gatekeeper() -> Option<String> {
    env::var("GATEKEEPER").ok()
}

/// The real controller's pods, and their operations.
const REAL_PODS: [(&str, &[&str]); 2] = [
    ("gatekeeper-audit", &["audit", "status", "mutation-status", "generate"]),
    ("gatekeeper-0", &["webhook", "mutation-webhook"]),
];

impl Cluster {
    pub fn with_gatekeeper() -> Self {
        let Some(program) = real_gatekeeper() else { return Self::with_stand_in("") };
        assert_only_loopback();
        let mut cluster = Self::empty();
        let install = env::var_os("GATEKEEPER_MANIFEST").map_or_else(
            || repository().join("../shared/corpus/install/gatekeeper-v3.23.0.yaml"),
            PathBuf::from,
        );
        let mut crds = objects(&fs::read_to_string(install).unwrap());
        crds.retain(|object| object["kind"] == "CustomResourceDefinition");
        cluster.apply(&json!({"apiVersion": "v1", "kind": "List", "items": crds}).to_string()).ok();
        cluster.run("kubectl wait --for=condition=established crd --all").ok();
        cluster.shell("cp ../certs/apiserver.crt ../certs/tls.crt; cp ../certs/apiserver.key ../certs/tls.key").ok();
        cluster.register_pods(&REAL_PODS);
        cluster.start_real(&program, &REAL_PODS, cluster.webhook_port);
        cluster.apply(&cluster.webhook("Validating", "['*']", "['*']", "v1/admit")).ok();
        cluster.apply(&cluster.webhook("Mutating", "['']", "[pods, configmaps]", "v1/mutate")).ok();
        cluster
    }

    /// A second real webhook pod, which is sent just the objects that have the label `replica`.
    pub fn add_replica(&mut self) {
        let (pod, port) = (("gatekeeper-1", REAL_PODS[1].1), free_port());
        self.register_pods(&[pod]);
        self.start_real(&real_gatekeeper().unwrap(), &[pod], port);
        for kind in ["validating", "mutating"] {
            let mut configuration = self.get(&format!("{kind}webhookconfigurations")).remove(0);
            let mut hooks = [(); 2].map(|()| configuration["webhooks"][0].clone());
            for (hook, operator) in hooks.iter_mut().zip(["DoesNotExist", "Exists"]) {
                hook["objectSelector"] =
                    json!({"matchExpressions": [{"key": "replica", "operator": operator}]});
            }
            let url = hooks[1]["clientConfig"]["url"].as_str().unwrap();
            hooks[1]["clientConfig"]["url"] =
                url.replace(&self.webhook_port.to_string(), &port.to_string()).into();
            hooks[1]["name"] = "replica.gatekeeper.sh".into();
            configuration["webhooks"] = json!(hooks);
            self.pipe(configuration.to_string(), "kubectl replace -f -").ok();
        }
    }

    /// Its 30 s before a binding stay: an API server that does not know the kind yet denies everything.
    fn start_real(&mut self, program: &str, pods: &[(&str, &[&str])], port: u16) {
        for (pod, operations) in pods {
            let operations: String =
                operations.iter().map(|name| format!(" --operation {name}")).collect();
            let (health, metrics) = (free_port(), free_port());
            self.start(pod, &format!(
                "env KUBECONFIG=kubeconfig POD_NAME={pod} POD_NAMESPACE=gatekeeper-system '{program}'{operations} \
                 --audit-interval 0 --cert-dir certs --disable-cert-rotation --host 127.0.0.1 --port {port} \
                 --health-addr 127.0.0.1:{health} --prometheus-port {metrics}"
            ));
            let ready = format!("kubectl --server http://127.0.0.1:{health} get --raw /readyz");
            self.until("Gatekeeper is ready", || self.run(&ready).code == 0);
        }
    }

    /// Whatever `GATEKEEPER` says, for a test that sets the timing.
    pub fn with_stand_in(flags: &str) -> Self {
        let mut cluster = Self::empty();
        cluster.start_stand_in(flags);
        cluster.apply(&cluster.install_manifests()).ok();
        cluster.run("kubectl wait --for=condition=established crd --all").ok();
        cluster
    }

    /// It idles until its CRDs are installed.
    pub fn start_stand_in(&mut self, flags: &str) {
        let port = self.webhook_port;
        self.start("stand-in", &self.script("gatekeeper", &format!("--port {port} {flags}")));
        self.until_it_listens(port);
    }

    pub fn stop_gatekeeper(&mut self) {
        REAL_PODS.iter().map(|(pod, _)| *pod).chain(["stand-in"]).for_each(|name| self.stop(name));
    }

    /// Makes it lose what it holds only in memory.
    pub fn restart_gatekeeper(&mut self) {
        self.stop_gatekeeper();
        match real_gatekeeper() {
            Some(program) => self.start_real(&program, &REAL_PODS, self.webhook_port),
            None => self.start_stand_in(""),
        }
    }

    /// Makes ready Pod objects with these names and operations. Nothing runs them.
    pub fn register_pods(&self, pods: &[(&str, &[&str])]) {
        self.apply(&manifests::object("v1", "Namespace", "gatekeeper-system")).ok();
        for (name, operations) in pods {
            let arguments: Vec<_> =
                operations.iter().map(|name| format!("--operation={name}")).collect();
            let metadata = json!({"name": name, "namespace": "gatekeeper-system", "labels": {"gatekeeper.sh/system": "yes"}});
            let spec =
                json!({"containers": [{"name": "manager", "image": "none", "args": arguments}]});
            self.apply(
                &json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
                    .to_string(),
            )
            .ok();
            self.set_pod_status(
                name,
                json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}),
            );
        }
    }

    pub fn set_pod_status(&self, name: &str, status: Value) {
        let patch = json!({"status": status});
        self.run(&format!(
            "kubectl -n gatekeeper-system patch pod {name} --subresource status -p '{patch}'"
        ))
        .ok();
    }

    /// It fails closed, so that a slow answer is never taken for a verdict.
    fn webhook(&self, kind: &str, groups: &str, resources: &str, path: &str) -> String {
        let bundle = self.run("openssl base64 -A -in ../certs/apiserver.crt").ok().stdout;
        manifests::webhook(kind, groups, resources)
            .replace("[CREATE]", "[CREATE, UPDATE]")
            .replace(
                ":1/\"",
                &format!(":{}/{path}\", caBundle: {}", self.webhook_port, bundle.trim()),
            )
            .replace("    rules:", OUTSIDE_ITS_NAMESPACE)
            .replace("metadata:\n", "metadata:\n  labels: {gatekeeper.sh/system: \"yes\"}\n")
    }

    /// What installs the stand-in: its CRDs and its webhooks.
    pub fn install_manifests(&self) -> String {
        let crd = |group: &str, kind, plural, version: &str| {
            let crd = manifests::crd(&format!("{group}.gatekeeper.sh"), kind, plural);
            crd.replace("name: v1", &format!("name: {version}"))
                + "      subresources: {status: {}}\n"
        };
        // It learns of a deleted constraint from the request.
        let constraints = "      - {apiGroups: [constraints.gatekeeper.sh], apiVersions: ['*'], operations: ['*'], resources: ['*']}\n";
        let templates = "      - {apiGroups: [templates.gatekeeper.sh], apiVersions: ['*'], operations: [CREATE], resources: ['*']}\n";
        manifests::stream(&[
            &crd("templates", "ConstraintTemplate", "constrainttemplates", "v1"),
            &crd("mutations", "Assign", "assign", "v1"),
            &crd("expansion", "ExpansionTemplate", "expansiontemplate", "v1beta1"),
            &self.webhook("Mutating", "['']", "[pods]", "v1/mutate"),
            &(self.webhook("Validating", "['']", "[pods, namespaces]", "")
                + constraints
                + templates),
        ])
    }
}

/// As in the real install, which could not otherwise start its own pods.
const OUTSIDE_ITS_NAMESPACE: &str = "    namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [gatekeeper-system, kube-system]}]}\n    rules:";
