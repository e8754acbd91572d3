//! How `apply` reaches a cluster: kubeconfigs, a bad network, and kpt as its child.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::day_two::With;
use crate::support::GATEFOLD;
use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::policies::Version::{Key, Retyped, Strict};
use crate::support::policies::pod;

/// An HTTP proxy that tunnels to `port` whatever it is asked for. Returns its port and its count.
pub fn proxy_to(port: u16) -> (u16, Arc<AtomicUsize>) {
    let (listener, count) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<AtomicUsize>::default());
    let result = (listener.local_addr().unwrap().port(), count.clone());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            count.fetch_add(1, Ordering::Relaxed);
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
            {
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    result
}

#[test]
fn kubeconfigs_mean_what_they_mean_to_kubectl() {
    let cluster = Cluster::empty();
    cluster.run("kubectl create namespace team").ok();
    let credential = r#"{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "test-only"}}"#;
    cluster.write_program("k/helper", &format!("echo '{credential}'"));
    let (proxy, tunnels) = proxy_to(cluster.port);
    let server = format!("server: 'https://127.0.0.1:{}'", cluster.port);
    cluster.write("k/first", "current-context: ''\ncontexts: [{name: exec, context: {cluster: test, user: exec, namespace: team}}]\n");
    cluster.write("k/second", format!("current-context: exec
clusters:
- {{name: proxied, cluster: {{{server}, certificate-authority: ../../certs/apiserver.crt, proxy-url: 'http://127.0.0.1:{proxy}'}}}}
- {{name: untrusted, cluster: {{{server}, certificate-authority: ../../client.crt}}}}
users:
- {{name: exec, user: {{exec: {{apiVersion: client.authentication.k8s.io/v1, command: ./helper, interactiveMode: Never}}}}}}
- {{name: certificate, user: {{client-certificate: ../../client.crt, client-key: ../../accounts.key}}}}
- {{name: expired, user: {{token: expired}}}}
contexts:
- {{name: exec, context: {{cluster: gone, user: nobody}}}}
- {{name: certificate, context: {{cluster: test, user: certificate}}}}
- {{name: proxied, context: {{cluster: proxied, user: admin}}}}
- {{name: untrusted, context: {{cluster: untrusted, user: admin}}}}
- {{name: expired, context: {{cluster: test, user: expired}}}}
"));
    let apply = |name: &str, flags: &str| {
        let environment = "PATH=nowhere KUBECONFIG=k/first:k/missing:k/second:../kubeconfig HTTPS_PROXY=http://127.0.0.1:1";
        cluster.pipe(config_map(name), &format!("env {environment} '{GATEFOLD}' apply - {flags}"))
    };
    apply("a", "").ok().says("context: exec").says("created ConfigMap/team/a");
    apply("b", "--context certificate").ok().says("created ConfigMap/default/b");
    assert_eq!(tunnels.load(Ordering::Relaxed), 0);
    apply("c", "--context proxied").ok();
    assert!(tunnels.load(Ordering::Relaxed) > 0);
    for context in ["untrusted", "expired"] {
        apply("d", &format!("--context {context}"))
            .exits(1)
            .says("cannot reach the cluster")
            .never_says("trying again");
    }
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "'system:a b?é'");
    cluster.pipe(role, "gatefold apply -").ok().says("created ClusterRole/system:a b?é");
    apply("'../../secrets/e?f'", "").exits(1).says("nothing was applied");
}

#[test]
fn the_image_deploys_with_the_service_account_of_its_pod() {
    let cluster = Cluster::with_gatekeeper();
    cluster.write("account/token", "test-only");
    cluster.write("account/namespace", "default");
    cluster.write("account/ca.crt", cluster.read("../certs/apiserver.crt"));
    let pod = format!(
        "--network host -e KUBERNETES_SERVICE_HOST=127.0.0.1 -e KUBERNETES_SERVICE_PORT={} -v ./account:/var/run/secrets/kubernetes.io/serviceaccount:ro",
        cluster.port
    );
    // Rootless podman keeps its images in the real home.
    let home = std::env::var("HOME").unwrap();
    cluster
        .pipe(
            policy(),
            &format!("env HOME='{home}' podman run --pull never --rm -i {pod} localhost/gatefold:dev apply -"),
        )
        .ok()
        .says("deployed");
    assert_eq!(cluster.constraints(), ["owner"]);
}

#[test]
fn the_record_of_a_set_is_created_once() {
    let cluster = Cluster::empty();
    cluster.deploy(&config_map("a"), "--set p").ok().says("created ConfigMap/default/p");
    let more = stream(&[&config_map("a"), &object("v1", "Namespace", "more")]);
    cluster.deploy(&more, "--set p").ok().says("changed ConfigMap/default/p");
}

#[test]
fn a_repeated_deploy_only_reads_and_long_lists_are_paged() {
    let mut cluster = Cluster::with_live_policy(With::Kubectl);
    let team = pod("web").replace("  namespace:", "  labels: {team: a}\n  namespace:");
    cluster.write("p/rest.yaml", stream(&[&team, &(config_map("a") + "data: {a: b}\n")]));
    cluster.start_relay("");
    let more = stream(&[&Key.policy(), &policy()]);
    cluster.deploy(&more, "--context relay --set p").ok();
    assert!(cluster.read("../relay.log").contains("watch=true"));
    let pods = (0..520).map(|at| pod(&format!("p{at}")).replace("shop", "gatekeeper-system"));
    cluster.write(
        "q/pods.yaml",
        pods.collect::<Vec<_>>().join("---\n")
            + "---\n"
            + &object("v1", "Namespace", "gatekeeper-system"),
    );
    cluster.run("gatefold apply q").ok();
    cluster.start_relay("");
    cluster.deploy(&more, "--context relay --set p").ok().says("deployed");
    let requests = cluster.read("../relay.log");
    let requests: Vec<_> = requests.lines().filter(|line| line.contains(" /api")).collect();
    assert!(
        requests
            .iter()
            .all(|line| (line.starts_with("GET ") || line.contains("misnamed?dryRun=All"))
                && !line.contains("customresource")),
        "{requests:#?}"
    );
    assert!(requests.iter().any(|line| line.contains("continue=")));
}

#[test]
fn a_network_that_drops_stalls_and_refuses_costs_only_time() {
    let mut cluster = Cluster::with_live_policy(With::Kubectl);
    cluster.start_relay("--spoil-every 5");
    let probes = cluster.probed(|| {
        for version in [Strict, Retyped] {
            cluster
                .deploy(&version.policy(), "--context relay --set p --prune")
                .ok()
                .says("trying again");
            cluster.assert_tidy();
        }
    });
    probes.were_all_right();
    let log = cluster.read("../relay.log");
    assert!(
        [" drop\n", " 503\n", " 429\n", " stall\n", " lose the answer\n"]
            .iter()
            .all(|fault| log.contains(fault))
    );
}

#[test]
fn a_server_that_comes_up_late_is_waited_for() {
    let mut cluster = Cluster::empty();
    cluster.start_relay("");
    let port = cluster.run("kubectl config view --context relay --minify -o jsonpath={.clusters[0].cluster.server}").stdout;
    cluster.stop("relay");
    cluster.write("p/a.yaml", config_map("a"));
    let mut apply = cluster.start_apply("p --context relay", "log");
    cluster.until("it has been refused", || {
        cluster.read("log").contains("cannot reach the cluster; trying again")
    });
    cluster.start(
        "relay",
        &cluster.script("relay", &format!("--port {}", port.rsplit(':').next().unwrap())),
    );
    assert!(apply.wait().unwrap().success());
}

#[test]
fn kpt_gets_the_time_that_is_left_and_ends_with_us() {
    let cluster = Cluster::with_gatekeeper().deploying(With::Kpt, &policy());
    cluster.write("p/app.yaml", pod("never-ready"));
    let start = Instant::now();
    cluster
        .run("gatefold apply p --timeout 8s")
        .exits(1)
        .says("kpt is waiting for pod/never-ready")
        .says("timed out after 8s");
    assert!(start.elapsed() < Duration::from_secs(20));
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let mut apply = cluster.start_apply("p", "log");
        cluster.until("kpt waits", || cluster.read("log").contains("kpt is waiting"));
        let kpt =
            std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", apply.id())).unwrap();
        let is_running = || {
            std::fs::read(format!("/proc/{}/cmdline", kpt.trim()))
                .is_ok_and(|line| line.starts_with(b"kpt"))
        };
        assert!(is_running());
        kill(Pid::from_raw(apply.id().try_into().unwrap()), signal).unwrap();
        assert_eq!(apply.wait().unwrap().code(), Some(1));
        cluster.until("kpt has ended", || !is_running());
    }
    // A script stands in for a kpt that skips an object, and whose helper keeps the pipes open.
    cluster.write_program("bin/kpt", "[ $1 = version ] && exit; cat > /dev/null; sleep 6 & echo 'labels/owner apply skipped: inventory policy'");
    cluster
        .shell("PATH=$PWD/bin:$PATH gatefold apply p")
        .exits(1)
        .says("kpt failed:\n  labels/owner apply skipped");
}
