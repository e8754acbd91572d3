//! A real etcd and kube-apiserver on loopback. Dropping it stops all that it started.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::ops::{Deref, DerefMut};
use std::process::Child;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Run, Scratch, manifests, repository};

const TOKEN: &str = "test-only";

pub struct Cluster {
    scratch: Scratch,
    processes: Vec<(String, Child)>,
    pub port: u16,
    pub(super) webhook_port: u16,
}

impl Deref for Cluster {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl DerefMut for Cluster {
    fn deref_mut(&mut self) -> &mut Scratch {
        &mut self.scratch
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for (_, mut process) in self.processes.drain(..).rev() {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}

/// Below the range that outgoing connections take theirs from, so none takes it before it is bound.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next =
        || 10_000 + (std::process::id() * 499 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 20_000;
    let mut ports = std::iter::repeat_with(|| u16::try_from(next()).unwrap());
    ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

pub fn assert_only_loopback() {
    assert!(
        std::fs::read_to_string("/proc/net/dev").unwrap().matches(':').count() == 1,
        "a controller's metrics listener takes every address, so run this in a network namespace that has only lo"
    );
}

impl Cluster {
    /// With no Gatekeeper.
    pub fn empty() -> Self {
        Self::with_flags(|_| String::new())
    }

    /// `flags` are for the API server, and may name files that it makes.
    pub fn with_flags(flags: impl FnOnce(&Scratch) -> String) -> Self {
        let [etcd, peer, port, webhook_port] = [(); 4].map(|()| free_port());
        let mut cluster =
            Self { scratch: Scratch::new(), processes: Vec::new(), port, webhook_port };
        cluster.write(
            "../tokens.csv",
            format!("{TOKEN},admin,admin,system:masters\nnobody,nobody,nobody\n"),
        );
        cluster.run("openssl genrsa -out ../accounts.key 2048").ok();
        // It signs itself, so it is both the client's certificate and the server's authority for clients.
        cluster.run("openssl req -x509 -key ../accounts.key -subj /O=system:masters/CN=admin -out ../client.crt").ok();
        let mut flags = flags(&cluster);
        // No controller makes the default accounts, without which that plugin refuses every Pod.
        if !flags.contains("ServiceAccount") {
            flags += " --disable-admission-plugins ServiceAccount";
        }
        let (etcd, peer) = (format!("http://127.0.0.1:{etcd}"), format!("http://127.0.0.1:{peer}"));
        cluster.start("etcd", &format!(
            "etcd --data-dir etcd --listen-client-urls {etcd} --advertise-client-urls {etcd} \
             --listen-peer-urls {peer} --initial-advertise-peer-urls {peer} --initial-cluster default={peer}"
        ));
        cluster.start("kube-apiserver", &format!(
            "kube-apiserver --etcd-servers {etcd} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
             --secure-port {port} --cert-dir certs --client-ca-file client.crt --token-auth-file tokens.csv --authorization-mode RBAC \
             --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
             --service-account-issuer https://127.0.0.1 --endpoint-reconciler-type none \
             --service-cluster-ip-range 127.100.0.0/16 {flags}"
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

    /// It runs beside the work folder, and logs to `name.log` there.
    pub fn start(&mut self, name: &str, command: &str) {
        let log = File::create(self.path(&format!("../{name}.log"))).unwrap();
        let mut process = self.command(command);
        process.current_dir(self.path("..")).stdout(log.try_clone().unwrap()).stderr(log);
        let process =
            process.spawn().unwrap_or_else(|error| panic!("cannot run {command}: {error}"));
        self.processes.push((name.to_owned(), process));
    }

    pub fn stop(&mut self, name: &str) {
        for (_, mut process) in self.processes.extract_if(.., |(own, _)| own == name) {
            process.kill().and_then(|()| process.wait()).unwrap();
        }
    }

    /// The command for one of the programs in `tests/stand_in`.
    pub fn script(&self, name: &str, flags: &str) -> String {
        let (script, certs) =
            (repository().join(format!("tests/stand_in/{name}.py")), self.path("../certs"));
        let [script, certs] =
            [&script, &certs].map(|path| shlex::try_quote(path.to_str().unwrap()).unwrap());
        format!("python3 {script} --api-port {} --token {TOKEN} --certs {certs} {flags}", self.port)
    }

    pub fn until_it_listens(&self, port: u16) {
        self.until("it listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    }

    /// Adds the context `relay`, whose requests are logged to `../relay.log`.
    pub fn start_relay(&mut self, flags: &str) {
        let port = free_port();
        self.stop("relay");
        self.start("relay", &self.script("relay", &format!("--port {port} {flags}")));
        self.shell(&format!(
            "kubectl config set-cluster relay --server http://127.0.0.1:{port}
             kubectl config set-context relay --cluster relay --user admin"
        ))
        .ok();
        self.until_it_listens(port);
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
