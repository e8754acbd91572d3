//! The same kubeconfigs through kubectl and gatefold, against the real API server.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::connection::proxy_to;
use crate::support::cluster::Cluster;
use crate::support::manifests::config_map;
use crate::support::mock::kubeconfig;
use crate::support::{Run, Scratch};

/// The server shows `NAME.crt` to whoever asks for the host `NAME.test`.
const SERVED: [&str; 7] = ["own", "big", "signed", "expired", "other", "leaf", "clients"];

const CERTIFICATES: &str = r#"
key() { openssl ecparam -name $2 -genkey -out $1.key; }
own() { name=$1; host=$2; shift 2; openssl req -x509 -key $name.key -subj /CN=$name -addext subjectAltName=DNS:$host "$@" -out $name.crt; }
sign() { name=$1; shift; openssl req -new -key $name.key -subj /O=system:masters/CN=$name | openssl x509 -req "$@" -out $name.crt; }
for name in own twin signed expired other leaf clients v1; do key $name prime256v1; done
for name in big wide; do key $name secp521r1; done
openssl genpkey -algorithm ed25519 -out edwards.key
openssl pkey -in wide.key -out wide8.key
own own own.test,DNS:localhost
own twin own.test
own big big.test
own other elsewhere.test
own clients clients.test -addext extendedKeyUsage=clientAuth
for name in signed expired leaf; do echo subjectAltName=DNS:$name.test > $name.ext; done
echo basicConstraints=CA:TRUE >> expired.ext
sign signed -extfile signed.ext -CA big.crt -CAkey big.key
sign leaf -extfile leaf.ext -CA twin.crt -CAkey twin.key
sign expired -extfile expired.ext -key expired.key -days 0
for name in v1 wide edwards; do sign $name -CA ../client.crt -CAkey ../accounts.key; done
# Since 3.2, OpenSSL must be asked for version 1.
if openssl req -help 2>&1 | grep -q x509v1; then
  openssl req -new -x509v1 -config /dev/null -key v1.key -subj /O=system:masters/CN=v1 -CA ../client.crt -CAkey ../accounts.key -out v1.crt
fi
openssl x509 -in v1.crt -noout -text | grep -q 'Version: 1'
cat twin.crt own.crt > bundle.crt
"#;

fn serving_certificates(scratch: &Scratch) -> String {
    scratch.shell(CERTIFICATES).ok();
    let flag = |name: &str, host: &str| {
        format!("--tls-sni-cert-key work/{name}.crt,work/{name}.key:{host} ")
    };
    SERVED.map(|name| flag(name, &format!("{name}.test"))).concat() + &flag("own", "localhost")
}

struct Case {
    name: &'static str,
    kubeconfig: String,
    environment: String,
    /// What gatefold says if neither may connect.
    refusal: Option<&'static str>,
}

impl Case {
    fn new(name: &'static str, kubeconfig: String) -> Self {
        Self { name, kubeconfig, environment: String::new(), refusal: None }
    }

    fn with(self, environment: impl Into<String>) -> Self {
        Self { environment: environment.into(), ..self }
    }

    fn refused(self, words: &'static str) -> Self {
        Self { refusal: Some(words), ..self }
    }
}

const TOKEN: &str = "token: test-only";

fn usual_cluster(cluster: &Cluster) -> String {
    format!(
        "server: 'https://127.0.0.1:{}', certificate-authority: ../certs/apiserver.crt",
        cluster.port
    )
}

fn servers(cluster: &Cluster) -> Vec<Case> {
    let (port, usual) = (cluster.port, usual_cluster(cluster));
    let case = |name, fields: &str| Case::new(name, kubeconfig(fields, TOKEN));
    let at =
        |name, fields: &str| case(name, &format!("server: 'https://127.0.0.1:{port}', {fields}"));
    let named = |name, host, authority| {
        at(name, &format!("tls-server-name: {host}.test, certificate-authority: {authority}.crt"))
    };
    let data = BASE64_STANDARD.encode(cluster.read("../certs/apiserver.crt"));
    let folded: Vec<_> = data.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
    vec![
        case("the usual", &usual),
        named("its own authority", "own", "own"),
        case(
            "the same by its host",
            &format!("server: 'https://localhost:{port}/', certificate-authority: own.crt"),
        ),
        named("the same in a bundle", "own", "bundle"),
        named("its own authority on P-521", "big", "big"),
        named("signed on P-521", "signed", "big"),
        named("named itself, and not its signer", "leaf", "leaf"),
        named("another of the same name", "own", "twin").refused("not the very one"),
        named("another signer", "signed", "own").refused("not signed by an authority"),
        named("its own, expired", "expired", "expired").refused("has expired"),
        named("its own, for another host", "other", "other").refused("is for another host"),
        named("its own, for clients", "clients", "clients").refused("not meant for a server"),
        case("a wrong tls-server-name", &format!("{usual}, tls-server-name: none.test"))
            .refused("is for another host"),
        at("no authority", "").refused("the server's certificate"),
        at("no verification", "insecure-skip-tls-verify: true"),
        case(
            "no verification and an authority",
            &format!("{usual}, insecure-skip-tls-verify: true"),
        )
        .refused("remove one"),
        at("base 64 in lines", &format!("certificate-authority-data: \"{}\"", folded.join("\\n"))),
        at("no base 64", "certificate-authority-data: '*'").refused("is not base 64"),
        at("no PEM", "certificate-authority: leaf.ext").refused("holds no certificate"),
        case("data and a file", &format!("{usual}, certificate-authority-data: {data}"))
            .refused("remove one"),
        case(
            "empty fields",
            &format!("{usual}, certificate-authority-data: '', proxy-url: '', tls-server-name: ''"),
        ),
        case("a repeated key", &format!("server: gone, {usual}")),
        case("no scheme", &format!("server: '{}'", relay(cluster))),
        case("no scheme, to TLS", &usual.replace("https://", "")).refused("with https://"),
        case("a wrong port", "server: 'https://127.0.0.1:99999'").refused("is no URL"),
    ]
}

fn relay(cluster: &Cluster) -> String {
    let view =
        "kubectl config view --context relay --minify -o jsonpath={.clusters[0].cluster.server}";
    cluster.run(view).ok().stdout.replace("http://", "")
}

fn users(cluster: &Cluster) -> Vec<Case> {
    let usual = usual_cluster(cluster);
    let case = |name, fields: &str| Case::new(name, kubeconfig(&usual, fields));
    let pair = |name, certificate, key| {
        case(name, &format!("client-certificate: {certificate}.crt, client-key: {key}.key"))
    };
    cluster.write("token", " test-only\r\n");
    let answer = |status: serde_json::Value| {
        serde_json::json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}).to_string()
    };
    cluster.write("token.json", answer(serde_json::json!({"token": "test-only"})));
    let (certificate, key) = (cluster.read("v1.crt"), cluster.read("v1.key"));
    cluster.write(
        "pair.json",
        answer(serde_json::json!({"clientCertificateData": certificate, "clientKeyData": key})),
    );
    let exec = |name, fields: &str| {
        case(name, &format!("exec: {{apiVersion: client.authentication.k8s.io/v1, {fields}}}"))
    };
    let cat = "interactiveMode: IfAvailable, command: cat, args";
    let whole = |name, old, new: &str| Case::new(name, kubeconfig(&usual, TOKEN).replace(old, new));
    vec![
        pair("X.509 version 1", "v1", "v1"),
        pair("a key on P-521", "wide", "wide"),
        pair("the same in PKCS 8", "wide", "wide8"),
        pair("a key on Ed25519", "edwards", "edwards"),
        pair("another key", "own", "v1").refused("does not belong"),
        pair("another key, to version 1", "v1", "own").refused("cannot reach the cluster"),
        pair("an unknown signer", "own", "own").refused("Unauthorized"),
        case("no key", "client-certificate: v1.crt").refused("no client-key"),
        case("a token file with a newline", "tokenFile: token"),
        case("a token file beside a token", "tokenFile: token, token: wrong"),
        case("a token beside a lost file", "tokenFile: lost, token: test-only"),
        case("a wrong token", "token: wrong").refused("Unauthorized"),
        case("a token with a line break", "token: \"a\\nb\"").refused("line break"),
        case("a token and a password", "token: test-only, username: a, password: b")
            .refused("remove one"),
        case(
            "an empty token",
            "token: '', client-certificate: v1.crt, client-key: v1.key, client-key-data: ''",
        ),
        case("impersonation", "token: test-only, as: a, as-groups: ['system:masters']"),
        case("impersonation of no one much", "token: test-only, as: a")
            .refused("User \"a\" cannot"),
        case(
            "impersonation with a uid and extras",
            "token: test-only, as: é, as-uid: '1', as-groups: [b, 'system:masters'], as-user-extra: {'a.test/b c': [d, e]}",
        ),
        exec("a plugin's token", &format!("{cat}: [token.json], env: null")),
        exec("a plugin's certificate", &format!("{cat}: [pair.json], provideClusterInfo: true")),
        exec("a plugin that fails", &format!("{cat}: [lost]")).refused("cat failed"),
        exec("a plugin with no answer", &format!("{cat}: [token]")).refused("gave no credential"),
        exec("a plugin with no mode", "command: cat, args: [token.json]")
            .refused("needs an interactiveMode"),
        exec(
            "a plugin that needs a terminal",
            "interactiveMode: Always, command: cat, args: [token.json]",
        )
        .refused("needs a terminal"),
        case(
            "a plugin beside a token",
            "token: test-only, exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: 'false'}",
        ),
        whole("an empty namespace", "user: u}", "user: u, namespace: ''}"),
        whole(
            "an odd context",
            "contexts:\n",
            "contexts:\n- {name: a, context: {}}\n- {name: b}\n",
        ),
        whole(
            "an odd user",
            "users:\n",
            "users:\n- {name: a, user: {exec: {interactiveMode: Maybe}, auth-provider: {}}}\n",
        ),
        whole("no kind", "apiVersion: v1\nkind: Config\n", "\u{feff}preferences: {}\r\n"),
        whole("a user twice", "users:\n", "users:\n- {name: u, user: {}}\n").refused("twice"),
        whole("a lost context", "current-context: x", "current-context: z")
            .refused("no context \"z\""),
    ]
}

fn proxies(cluster: &Cluster) -> Vec<Case> {
    let (proxy, usual) = (proxy_to(cluster.port).0, usual_cluster(cluster));
    // Only the proxy knows where this is.
    let far = "server: 'https://own.test', certificate-authority: own.crt";
    let case = |name, fields: &str| Case::new(name, kubeconfig(fields, TOKEN));
    vec![
        case("a proxy with no scheme", far).with(format!("HTTPS_PROXY=127.0.0.1:{proxy}")),
        case("a proxy in lower case", far)
            .with(format!("HTTPS_PROXY= https_proxy=http://a:b@127.0.0.1:{proxy}")),
        case("an untidy NO_PROXY", far).with(format!(
            "HTTPS_PROXY=127.0.0.1:{proxy} 'NO_PROXY= a.test, ,.own.test,own.test:1,'"
        )),
        case("no proxy to loopback", &usual)
            .with("HTTPS_PROXY=http://127.0.0.1:1 NO_PROXY=localhost,"),
        case("the cluster's own proxy", &format!("{far}, proxy-url: 'http://127.0.0.1:{proxy}'"))
            .with("NO_PROXY=*"),
        case("a proxy of no known kind", &format!("{usual}, proxy-url: 'ftp://127.0.0.1:{proxy}'"))
            .refused("no URL of a proxy"),
    ]
}

#[test]
fn gatefold_connects_where_kubectl_does_and_nowhere_else() {
    let mut cluster = Cluster::with_flags(serving_certificates);
    cluster.start_relay("");
    let cases = [servers, users, proxies].into_iter().flat_map(|cases| cases(&cluster));
    let mut faults = Vec::new();
    for (at, case) in cases.enumerate() {
        cluster.write("config", &case.kubeconfig);
        let run = |command: &str| -> Run {
            let environment = format!("NO_PROXY= no_proxy= {} KUBECONFIG=config", case.environment);
            cluster.pipe(config_map(&format!("c{at}")), &format!("env {environment} {command}"))
        };
        let kubectl = run("kubectl get --raw /api/v1/namespaces/default --request-timeout 10s");
        let gatefold = run("gatefold apply - --timeout 10s");
        let is_right = match case.refusal {
            None => kubectl.code == 0 && gatefold.code == 0,
            Some(words) => {
                kubectl.code == 1
                    && gatefold.code == 1
                    && gatefold.stderr.contains(words)
                    && !["trying again", "test-only"]
                        .iter()
                        .any(|text| gatefold.all().contains(text))
            }
        };
        if !is_right {
            faults.push(format!(
                "{}:\nkubectl, {}: {}gatefold, {}: {}",
                case.name, kubectl.code, kubectl.stderr, gatefold.code, gatefold.stderr
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_plugin_runs_once_for_all_of_a_helm_release() {
    let cluster = Cluster::empty();
    let answer = r#"{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": "test-only"}}"#;
    cluster.write_program("plugin", &format!("echo run >> runs; echo '{answer}'"));
    let exec = "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ./plugin}";
    cluster.write("config", kubeconfig(&usual_cluster(&cluster), exec));
    cluster.write("c/Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0\n");
    cluster.write("c/templates/a.yaml", config_map("a"));
    cluster.run("gatefold apply c --with helm --release r --kubeconfig config").ok();
    assert_eq!(cluster.read("runs"), "run\n");
}
