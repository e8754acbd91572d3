//! The real Argo CD controller, repository server and plugin server, on a test cluster.

use std::ops::{Deref, DerefMut};

use serde_json::{Value, json};

use super::cluster::{Cluster, assert_only_loopback, free_port};
use super::manifests::{crd, object, stream};
use super::{example, repository};

/// The folder `repo` is a git repository, and `examples` a copy of the examples.
pub struct ArgoCd(Cluster);

impl Deref for ArgoCd {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.0
    }
}

impl DerefMut for ArgoCd {
    fn deref_mut(&mut self) -> &mut Cluster {
        &mut self.0
    }
}

impl ArgoCd {
    /// With the example's health check, installed as its README says.
    pub fn on(mut cluster: Cluster) -> Self {
        assert_only_loopback();
        cluster.copy_in(&repository().join("examples"), "examples");
        let own_crd = |kind, plural| {
            crd("argoproj.io", kind, plural)
                .replace("Cluster", "Namespaced")
                .replace("name: v1", "name: v1alpha1")
        };
        let crds = [own_crd("Application", "applications"), own_crd("AppProject", "appprojects")];
        cluster.apply(&stream(&[&crds[0], &crds[1], &object("v1", "Namespace", "argocd")])).ok();
        cluster.run("kubectl wait --for=condition=established crd --all").ok();
        let own = |api_version, kind, name| {
            object(api_version, kind, name)
                + "  namespace: argocd\n  labels: {app.kubernetes.io/part-of: argocd}\n"
        };
        let everything = "spec: {sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}], clusterResourceWhitelist: [{group: '*', kind: '*'}]}\n";
        cluster
            .apply(&stream(&[
                &own("v1", "ConfigMap", "argocd-cm"),
                &(own("v1", "Secret", "argocd-secret")
                    + "stringData: {server.secretkey: test-only}\n"),
                &(own("argoproj.io/v1alpha1", "AppProject", "default") + everything),
            ]))
            .ok();
        let readme = cluster.read("examples/argocd/README.md");
        let patch =
            readme.split('`').find(|code| code.starts_with("kubectl -n argocd patch")).unwrap();
        cluster
            .shell(&format!("cd examples/argocd\n{}\n{patch}", example::blocks(&readme, "sh")[1]))
            .ok();
        cluster.shell("git init -q -b main repo; git -C repo config user.name test; git -C repo config user.email test@example.com; mkdir ../plugins ../tmp").ok();

        let [redis, server, metrics, controller] = [(); 4].map(|()| free_port());
        let home = cluster.path("..").canonicalize().unwrap();
        let home = home.display();
        let part = |name: &str| {
            format!(
                "env ARGOCD_BINARY_NAME=argocd-{name} ARGOCD_FAKE_IN_CLUSTER=true ARGOCD_GPG_ENABLED=false \
             ARGOCD_PLUGINSOCKFILEPATH={home}/plugins TMPDIR={home}/tmp argocd"
            )
        };
        cluster.start("redis", &format!("redis-server --bind 127.0.0.1 --port {redis} --save ''"));
        cluster.start(
            "plugin",
            &format!("{} --config-dir-path work/examples/argocd-plugin", part("cmp-server")),
        );
        cluster.start("repo-server", &format!(
            "{} --address 127.0.0.1 --port {server} --metrics-address 127.0.0.1 --metrics-port {metrics} --redis 127.0.0.1:{redis} --disable-tls",
            part("repo-server")
        ));
        cluster.start("collector", "kube-controller-manager --kubeconfig kubeconfig --secure-port 0 --leader-elect=false --controllers garbagecollector");
        cluster.until_it_listens(server);
        cluster.start("controller", &format!(
            "{} --namespace argocd --repo-server 127.0.0.1:{server} --repo-server-plaintext --redis 127.0.0.1:{redis} --metrics-port {controller} --persist-resource-health",
            part("application-controller")
        ));
        Self(cluster)
    }

    /// The example Application for `repo/out`, with no retries, after `change`.
    pub fn create_application(&self, change: impl FnOnce(&mut Value)) {
        let mut application = self.object("examples/argocd/application.yaml");
        application["spec"]["source"]["repoURL"] =
            format!("file://{}", self.path("repo").display()).into();
        application["spec"]["destination"]["namespace"] = "default".into();
        // With none given, an automated sync is tried five times.
        application["spec"]["syncPolicy"]["retry"] = json!({"limit": 0});
        application["spec"]["syncPolicy"]["automated"]["selfHeal"] = false.into();
        change(&mut application);
        self.apply(&application.to_string()).ok();
    }

    pub fn commit(&self) -> String {
        self.shell("cd repo; git add -A; git commit -q --allow-empty -m change; git rev-parse HEAD")
            .ok()
            .stdout
            .trim()
            .to_owned()
    }

    pub fn refresh(&self) {
        self.run("kubectl -n argocd annotate application policies --overwrite argocd.argoproj.io/refresh=hard").ok();
    }

    pub fn status(&self) -> Value {
        self.get("application policies -n argocd").remove(0)["status"].take()
    }

    /// The status lags the operation, so it is polled.
    #[track_caller]
    pub fn until_status(&self, what: &str, is_so: impl Fn(&Value) -> bool) -> Value {
        self.until(what, || {
            let status = self.status();
            let brief = json!([
                status["sync"]["status"],
                status["health"],
                status["conditions"],
                status["operationState"]["message"]
            ]);
            self.write("../status.log", brief.to_string());
            is_so(&status)
        });
        self.status()
    }

    /// Commits, and returns the phase in which the one sync of that commit ends.
    #[track_caller]
    pub fn push(&self) -> String {
        let commit = self.commit();
        self.refresh();
        self.outcome_of(&commit)
    }

    #[track_caller]
    pub fn outcome_of(&self, commit: &str) -> String {
        let status = self.until_status("the sync ends", |status| {
            let operation = &status["operationState"];
            operation["operation"]["sync"]["revision"] == commit
                && !operation["finishedAt"].is_null()
        });
        assert!(status["operationState"]["retryCount"].is_null());
        println!("{}", status["operationState"]["message"]);
        status["operationState"]["phase"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn until_synced(&self, health: &str) {
        self.until_status("it is synced", |status| {
            status["sync"]["status"] == "Synced" && status["health"]["status"] == health
        });
    }
}
