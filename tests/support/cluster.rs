//! A real etcd and kube-apiserver on loopback, with the Gatekeeper stand-in. Dropping it stops them.

use std::fs::File;
use std::net::TcpListener;
use std::ops::Deref;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Run, Scratch, manifests, repository};

const TOKEN: &str = "test-only";

pub struct Cluster {
    scratch: Scratch,
    processes: Vec<Child>,
    port: u16,
    webhook_port: u16,
}

impl Deref for Cluster {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for mut process in self.processes.drain(..).rev() {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}

impl Cluster {
    /// With no Gatekeeper.
    pub fn empty() -> Self {
        let listeners = [(); 4].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [etcd, peer, port, webhook_port] =
            listeners.map(|listener| listener.local_addr().unwrap().port());
        let mut cluster =
            Self { scratch: Scratch::new(), processes: Vec::new(), port, webhook_port };
        cluster.write(
            "../tokens.csv",
            format!("{TOKEN},admin,admin,system:masters\nnobody,nobody,nobody\n"),
        );
        cluster.run("openssl genrsa -out ../accounts.key 2048").ok();
        let (etcd, peer) = (format!("http://127.0.0.1:{etcd}"), format!("http://127.0.0.1:{peer}"));
        cluster.start(&format!(
            "etcd --data-dir etcd --listen-client-urls {etcd} --advertise-client-urls {etcd} \
             --listen-peer-urls {peer} --initial-advertise-peer-urls {peer} --initial-cluster default={peer}"
        ));
        cluster.start(&format!(
            "kube-apiserver --etcd-servers {etcd} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
             --secure-port {port} --cert-dir certs --token-auth-file tokens.csv --authorization-mode RBAC \
             --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
             --service-account-issuer https://127.0.0.1 --endpoint-reconciler-type none \
             --service-cluster-ip-range 127.100.0.0/16 --disable-admission-plugins ServiceAccount"
        ));
        cluster.write(
            "../kubeconfig",
            format!(
                "apiVersion: v1\nkind: Config\ncurrent-context: test
clusters:
- {{name: test, cluster: {{server: 'https://127.0.0.1:{port}', certificate-authority: certs/apiserver.crt}}}}
- {{name: gone, cluster: {{server: 'https://127.0.0.1:{webhook_port}', certificate-authority: certs/apiserver.crt}}}}
users: [{{name: admin, user: {{token: {TOKEN}}}}}, {{name: nobody, user: {{token: nobody}}}}]
contexts:
- {{name: test, context: {{cluster: test, user: admin}}}}
- {{name: nobody, context: {{cluster: test, user: nobody}}}}
- {{name: gone, context: {{cluster: gone, user: admin}}}}\n"
            ),
        );
        cluster.until("the API server is ready", || {
            cluster.run("kubectl get --raw /readyz").code == 0
                && cluster.run("kubectl get namespace default").code == 0
        });
        cluster
    }

    pub fn with_gatekeeper() -> Self {
        Self::with_gatekeeper_flags("")
    }

    pub fn with_gatekeeper_flags(flags: &str) -> Self {
        let mut cluster = Self::empty();
        cluster.start_stand_in(flags);
        cluster.apply(&cluster.install_manifests()).ok();
        cluster.until("templates are served", || {
            cluster.run("kubectl get constrainttemplates").code == 0
        });
        cluster
    }

    fn start(&mut self, command: &str) {
        let words = shlex::split(command).unwrap();
        let log = File::create(self.path(&format!("../{}.log", words[0]))).unwrap();
        let mut process = Command::new(&words[0]);
        process
            .args(&words[1..])
            .current_dir(self.path(".."))
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        self.processes.push(
            process.spawn().unwrap_or_else(|error| {
                panic!("this test needs {} on the PATH: {error}", words[0])
            }),
        );
    }

    /// It idles until its CRD is installed.
    pub fn start_stand_in(&mut self, flags: &str) {
        let script = repository().join("tests/stand_in/gatekeeper.py");
        let script = shlex::try_quote(script.to_str().unwrap()).unwrap();
        let (port, webhook_port) = (self.port, self.webhook_port);
        self.start(&format!("python3 {script} --api-port {port} --port {webhook_port} --token {TOKEN} --certs certs {flags}"));
        self.until("the stand-in listens", || {
            std::net::TcpStream::connect(("127.0.0.1", webhook_port)).is_ok()
        });
    }

    /// What installs the stand-in: the template CRD, and a webhook that fails closed.
    pub fn install_manifests(&self) -> String {
        let bundle = self.run("openssl base64 -A -in ../certs/apiserver.crt").ok().stdout;
        let crd =
            manifests::crd("templates.gatekeeper.sh", "ConstraintTemplate", "constrainttemplates")
                + "      subresources: {status: {}}\n";
        let webhook = manifests::webhook("Validating", "[constraints.gatekeeper.sh]", "['*']")
            .replace("[CREATE]", "[CREATE, UPDATE]")
            .replace(":1/\"", &format!(":{}/\", caBundle: {}", self.webhook_port, bundle.trim()))
            .replace("metadata:\n", "metadata:\n  labels: {gatekeeper.sh/system: \"yes\"}\n");
        manifests::stream(&[&crd, &webhook])
    }

    pub fn apply(&self, manifests: &str) -> Run {
        self.pipe(manifests, "kubectl apply --server-side -f -")
    }

    pub fn dry_run(&self, manifests: &str) -> Run {
        self.pipe(
            manifests,
            "kubectl apply --server-side --dry-run=server --validate=strict -o json -f -",
        )
    }

    pub fn get(&self, resources: &str) -> Vec<Value> {
        self.run(&format!("kubectl get {resources} -o json")).ok().objects()
    }

    /// The sorted names of what is live of a resource; none if it is not served.
    pub fn live(&self, resources: &str) -> Vec<String> {
        let run = self.run(&format!("kubectl get {resources} -o json"));
        let mut names: Vec<_> = run
            .objects()
            .iter()
            .map(|object| object["metadata"]["name"].as_str().unwrap().to_owned())
            .collect();
        names.sort();
        names
    }

    pub fn constraints(&self) -> Vec<String> {
        let kinds: Vec<_> = self
            .live("crd")
            .into_iter()
            .filter(|name| name.ends_with(".constraints.gatekeeper.sh"))
            .collect();
        if kinds.is_empty() { Vec::new() } else { self.live(&kinds.join(",")) }
    }

    #[track_caller]
    pub fn until(&self, what: &str, is_so: impl Fn() -> bool) {
        let start = Instant::now();
        while !is_so() {
            assert!(
                start.elapsed() < Duration::from_secs(90),
                "gave up waiting until {what}\n{}",
                self.shell("tail -n 5 ../*.log").stdout
            );
            sleep(Duration::from_millis(200));
        }
    }

    /// Refuses what GKE's documentation says that Autopilot refuses. It is not Autopilot.
    pub fn imitate_autopilot(&self) {
        self.apply(include_str!("../stand_in/autopilot.yaml")).ok();
        self.until("the policy is in force", || {
            self.dry_run(&manifests::wildcard_webhook("Mutating")).code != 0
        });
    }
}
