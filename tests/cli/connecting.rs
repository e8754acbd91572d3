//! Kubeconfigs, exec plugins and manners, against a stand-in server. `tests/e2e/kubeconfigs.rs` has TLS.

use std::time::{Duration, Instant};

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::manifests::config_map;
use crate::support::mock::{Mock, kubeconfig, status};
use crate::support::{Run, Scratch, seeded};

const VERSION: &str = "client.authentication.k8s.io/v1";

pub fn apply(scratch: &Scratch, flags: &str) -> Run {
    scratch.pipe(config_map("a"), &format!("gatefold apply - {flags}"))
}

pub fn with_user(mock: &Mock, user: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "../kubeconfig",
        kubeconfig(&format!("server: 'http://127.0.0.1:{}'", mock.port), user),
    );
    scratch
}

/// `script` can call `answer` with more fields of the status.
fn with_plugin(mock: &Mock, script: &str) -> Scratch {
    let scratch = with_user(
        mock,
        &format!(
            "exec: {{apiVersion: {VERSION}, command: work/plugin, interactiveMode: IfAvailable, provideClusterInfo: true, \
         installHint: \"get it\\nfrom us\", env: [{{name: PASSWORD, value: Zq7-of-env}}], args: [--secret, Zq7-of-flag]}}"
        ),
    );
    let answer = format!(
        r#"answer() {{ echo '{{"apiVersion": "{VERSION}", "status": {{"token": "Zq7b41Xw"'"$1"'}}}}'; }}"#
    );
    scratch.write_program(
        "plugin",
        &format!("{answer}\necho \"$KUBERNETES_EXEC_INFO\" >> runs\n{script}"),
    );
    scratch
}

pub fn tokens(mock: &Mock) -> Vec<Option<String>> {
    let requests = mock.requests();
    let mut all: Vec<_> =
        requests.iter().map(|one| one.header("authorization").map(str::to_owned)).collect();
    all.dedup();
    all
}

#[test]
fn each_request_names_gatefold_and_has_the_token_of_the_file() {
    let mock = Mock::start(|_| None);
    let scratch = with_user(&mock, "tokenFile: work/token, token: other");
    scratch.write("token", "t\n");
    apply(&scratch, "").ok();
    assert_eq!(tokens(&mock), [Some("Bearer t".to_owned())]);
    let agent = format!("gatefold/{}", env!("CARGO_PKG_VERSION"));
    assert!(mock.requests().iter().all(|request| request.header("user-agent") == Some(&agent)));
}

#[test]
fn a_server_with_no_scheme_gets_plain_http_and_no_credential() {
    let mock = Mock::start(|_| None);
    let scratch = with_user(&mock, "token: t");
    scratch.replace("../kubeconfig", "http://", "");
    apply(&scratch, "").ok();
    assert_eq!(tokens(&mock), [None]);
}

#[test]
fn a_busy_server_is_left_alone_for_as_long_as_it_asks() {
    let busy_once = |seconds: &'static str| {
        let mut is_first = true;
        Mock::start(move |_| {
            let (code, _, body) = status(429, "later");
            std::mem::take(&mut is_first)
                .then(|| (code, format!("Retry-After: {seconds}\r\n"), body))
        })
    };
    let mock = busy_once("2");
    apply(&mock.scratch(), "").ok().says("the cluster is busy; trying again");
    let requests = mock.requests();
    let again = requests[1..].iter().find(|request| request.line == requests[0].line).unwrap();
    assert!(again.time - requests[0].time >= Duration::from_secs(2));
    apply(&busy_once("18446744073709551615").scratch(), "").exits(1).says("raise --timeout");
    apply(&busy_once("soon").scratch(), "").ok();
}

#[test]
fn an_error_in_a_kubeconfig_quotes_none_of_it() {
    let mock = Mock::start(|_| None);
    for (user, words) in [
        ("token: Zq7}}\n   oops: {{", "kubeconfig: line "),
        ("token: *Zq7", "kubeconfig: line "),
        ("token: [Zq7]", "wrong type or spelling under `token`"),
        ("exec: Zq7", "under `exec`"),
        ("token: \"Zq7\\nZq7\"", "line break"),
        ("client-certificate-data: YQ==, client-key-data: Zq7!", "client-key-data is not base 64"),
    ] {
        apply(&with_user(&mock, user), "").exits(1).says(words).never_says("Zq7");
    }
    let echoing = Mock::start(|request| Some(status(401, request.header("authorization")?)));
    for user in ["token: Zq7b41Xw", "username: a, password: b"] {
        apply(&with_user(&echoing, user), "")
            .exits(1)
            .says("(withheld)")
            .never_says("Zq7")
            .never_says("YTpi");
    }
}

#[test]
fn a_plugin_runs_once_and_is_told_of_the_terminal_and_the_cluster() {
    let mock = Mock::start(|_| None);
    let scratch = with_plugin(&mock, "answer; echo \"::error::$PASSWORD $2 $(answer)\" >&2");
    apply(&scratch, "").ok().says(": :error::(withheld) (withheld) {").never_says("Zq7");
    let info: Value = serde_json::from_str(&scratch.read("runs")).unwrap();
    let cluster = json!({"server": format!("http://127.0.0.1:{}", mock.port), "config": null});
    assert_eq!(info["spec"], json!({"interactive": false, "cluster": cluster}));
    assert_eq!(tokens(&mock), [Some("Bearer Zq7b41Xw".to_owned())]);
}

#[test]
fn a_plugin_runs_again_once_its_credential_has_expired() {
    let mock = Mock::start(|_| None);
    let year = "$([ $(wc -l < runs) -eq 1 ] && echo 2001 || echo 2999)";
    let scratch = with_plugin(
        &mock,
        &format!(r#"answer ', "expirationTimestamp": "'{year}'-01-01T00:00:00Z"'"#),
    );
    apply(&scratch, "").ok();
    assert_eq!(scratch.read("runs").lines().count(), 2);
}

#[test]
fn a_plugin_that_fails_is_named_and_its_output_is_not_shown() {
    let mock = Mock::start(|_| None);
    for (script, words) in [
        (
            "answer; echo log in first >&2; exit 3",
            "log in first\nerror: cannot reach the cluster: the exec plugin",
        ),
        ("echo Zq7b41Xw; echo Zq7b41Xw >&2", "its output is no JSON object"),
        ("answer | sed s,/v1,/v2,", "must have the apiVersion"),
    ] {
        apply(&with_plugin(&mock, script), "").exits(1).says(words).never_says("Zq7");
    }
    let scratch = with_plugin(&mock, "");
    scratch.remove("plugin");
    apply(&scratch, "").exits(1).says("plugin is not installed: get it from us");
}

#[cfg(target_os = "linux")]
#[test]
fn a_plugin_ends_with_the_timeout_or_with_us_and_leaves_no_process() {
    let mock = Mock::start(|_| None);
    let hanging = "echo visit the portal >&2; sleep 60 & echo $$ $! > ids; wait";
    for (script, command) in [
        (
            hanging,
            "gatefold apply a.yaml --timeout 2s 2> log || grep -q 'has not finished' log; grep -q portal log",
        ),
        ("sleep 60 & echo $! > ids; answer", "setsid -w gatefold apply a.yaml"),
        (
            hanging,
            "setsid gatefold apply a.yaml & until [ -s ids ]; do sleep 0.1; done; kill -KILL $!",
        ),
    ] {
        let (scratch, start) = (with_plugin(&mock, script), Instant::now());
        scratch.write("a.yaml", config_map("a"));
        scratch.shell(command).ok();
        let is_running =
            |id| std::fs::read(format!("/proc/{id}/cmdline")).is_ok_and(|line| !line.is_empty());
        let ids = scratch.read("ids");
        while ids.split_whitespace().any(is_running) && start.elapsed().as_secs() < 30 {
            std::thread::sleep(Duration::from_millis(50));
        }
        assert!(start.elapsed().as_secs() < 30, "{command}");
    }
}

const CLUSTER_KEYS: [&str; 5] = [
    "certificate-authority-data",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "proxy-url",
    "extensions",
];
const USER_KEYS: [&str; 10] = [
    "token",
    "tokenFile",
    "username",
    "password",
    "as",
    "as-groups",
    "as-user-extra",
    "client-certificate-data",
    "auth-provider",
    "exec",
];
const ODD: [&str; 13] = [
    "''",
    "null",
    "1",
    "true",
    "[]",
    "[\"\\n\"]",
    "{}",
    "\"é\\0\\n\"",
    "YQ==",
    "'://'",
    "{'': [a]}",
    "{name: oidc}",
    "{apiVersion: client.authentication.k8s.io/v1beta1, command: 'true', args: [null], env: [{name: '='}]}",
];

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn no_kubeconfig_causes_a_panic(
        scheme in prop::sample::select(&["", "http://", "http://", "https://", "://", "ftp://", "http://a:b@"][..]),
        rest in prop::sample::select(&["", "", "/", "/a b", "/é", "?a", "#a", ":1", "/a/", "0000"][..]),
        of_cluster in prop::option::of((prop::sample::select(&CLUSTER_KEYS[..]), prop::sample::select(&ODD[..8]))),
        of_user in (prop::sample::select(&USER_KEYS[..]), prop::sample::select(&ODD[..])),
    ) {
        let (mock, scratch) = (Mock::start(|_| None), Scratch::new());
        let field = |(key, value)| format!("{key}: {value}");
        let cluster = format!("server: '{scheme}127.0.0.1:{}{rest}', {}", mock.port, of_cluster.map(field).unwrap_or_default());
        scratch.write("../kubeconfig", kubeconfig(&cluster, &field(of_user)));
        let run = apply(&scratch, "--timeout 0s").never_says("panicked");
        prop_assert!(run.code == 0 || run.code == 1, "{run:?}");
    }
}
