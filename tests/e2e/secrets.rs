//! Values of Secrets in the words of the real API server, kustomize, Helm and kpt.

use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::{Run, Scratch};

fn secret(fields: &str) -> String {
    object("v1", "Secret", "db") + "  namespace: default\n" + fields + "\n"
}

/// An admission policy that says each value of a Secret backwards and forwards, after `condition`.
fn quoting_policy(condition: &str, actions: &str) -> String {
    let version = "admissionregistration.k8s.io/v1";
    let policy = object(version, "ValidatingAdmissionPolicy", "quote")
        + &format!(
            "spec:
  matchConstraints: {{resourceRules: [{{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [secrets]}}]}}
  validations:
  - expression: \"!('pw' in object.data) || {condition}\"
    messageExpression: \"'is ' + object.data.pw + ' ' + object.data.pw.lowerAscii()\"\n"
        );
    let binding = object(version, "ValidatingAdmissionPolicyBinding", "quote")
        + &format!("spec: {{policyName: quote, validationActions: [{actions}]}}\n");
    stream(&[&policy, &binding])
}

#[test]
fn what_the_api_server_kpt_and_helm_say_of_a_secret_holds_no_value() {
    let cluster = Cluster::empty();
    let commands = ["apply -", "diff -", "diff - --format json", "diff - --format markdown"];
    for (fields, value) in [
        ("stringData: {pin: 918273645}", "918273645"),
        ("stringData: {pin: 0x3f1}", "1009"),
        ("stringData: {pin: 91827364.5}", "1827"),
        ("stringData: {pin: [xq]}", "xq"),
        ("stringData: {pin: {xq}}", "xq"),
        ("stringData: xq", "xq"),
        ("data: {pin: 4711}", "4711"),
    ] {
        for command in commands {
            let run = cluster.pipe(secret(fields), &format!("gatefold {command}"));
            run.exits(1).says("db").never_says(value);
        }
    }

    // `xq!` in base 64, and as the policy changes that.
    let hides = |run: Run| ["eHEh", "eheh"].into_iter().fold(run, Run::never_says).says("withheld");
    let weak = secret("stringData: {pw: xq!}");
    let enforce = |condition, actions, sign| {
        cluster.apply(&quoting_policy(condition, actions)).ok();
        cluster.until("the policy is in force", || {
            let run = cluster.dry_run(&weak);
            run.stderr.contains("eheh") && run.stderr.contains(sign)
        });
    };
    enforce("false", "Deny", "denied request");
    for command in commands {
        hides(cluster.pipe(&*weak, &format!("gatefold {command}")).exits(1)).says("'quote'");
    }
    enforce("false", "Warn", "Warning");
    hides(cluster.pipe(&*weak, "gatefold apply -").ok()).says("warning: Secret/default/db");
    cluster.run("kubectl delete secret db").ok();

    // The preflight passes, so it is the tool that meets the denial.
    cluster.write("c/Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0\n");
    cluster.write("c/templates/a.yaml", &weak);
    cluster.write("k/a.yaml", &weak);
    cluster.write("k/Kptfile", KPTFILE);
    cluster.write("k/resourcegroup.yaml", INVENTORY);
    for (actions, code) in [("Warn", 0), ("Deny", 1)] {
        cluster.apply(&quoting_policy("request.dryRun", actions)).ok();
        cluster.until("the policy is in force", || {
            cluster.run("kubectl delete secret db --ignore-not-found").ok();
            cluster.dry_run(&weak).stderr.is_empty() && cluster.apply(&weak).code == code
        });
        cluster.run("kubectl delete secret db --ignore-not-found").ok();
        hides(cluster.run("gatefold apply c --with helm --release r").exits(code));
    }
    hides(cluster.run("gatefold apply k --with kpt").exits(1)).says("kpt failed");
}

fn assert_withheld(scratch: &Scratch, tool: &str, value: &str) {
    scratch.run(tool).exits(1).says(value);
    for command in
        ["lint p", "lint p --format json", "lint p --format sarif", "check p --format github"]
    {
        scratch.run(&format!("gatefold {command}")).says("withheld").never_says(value);
    }
}

#[test]
fn what_kustomize_quotes_of_a_secret_is_withheld() {
    for value in ["Zq7-b41", "hush"] {
        let generator = |fields: &str| format!("secretGenerator: [{{name: g, {fields}}}]\n");
        let patch = format!(
            "resources: [a.yaml]\npatches:\n- target: {{kind: Secret}}\n  patch: '[{{op: add, path: /stringData/a, value: {value}}}, 1]'\n"
        );
        let nameless = format!("apiVersion: v1\nkind: Secret\nstringData: {{a: {value}}}\n");
        for (kustomization, file) in [
            (generator(&format!("literals: [a={value}, {value}]")), String::new()),
            (generator("envs: [a.yaml]"), format!("a={value}\u{80}")),
            (patch, secret("")),
            ("resources: [a.yaml]\nnamePrefix: a\n".to_owned(), nameless),
            (
                "resources: [a.yaml]\nnamePrefix: a\n".to_owned(),
                secret(&format!("stringData:\n  a: *{value}")),
            ),
        ] {
            let scratch = Scratch::with(&[("p/kustomization.yaml", &kustomization)]);
            // Without the first byte of its last character, the file is no UTF-8.
            scratch
                .write("p/a.yaml", file.bytes().filter(|&byte| byte != 0xc2).collect::<Vec<_>>());
            let is_quoted = scratch.run("kustomize build p").exits(1).stderr.contains(value);
            let run = scratch.run("gatefold apply p --dry-run").exits(2).never_says(value);
            assert_eq!(run.all().contains("withheld"), is_quoted, "{kustomization}{}", run.all());
            scratch.run("gatefold lint p --format sarif").never_says(value);
        }
    }
}

#[test]
fn what_helm_quotes_of_its_values_is_withheld() {
    for (values, value) in [
        ("db: {password: hush}", "hush"),
        ("db: {url: 'pg://me:Zq7\"b41@db'}", "Zq7"),
        ("db: {pin: 918273645}", "18273645"),
    ] {
        let scratch = Scratch::with(&[
            ("p/Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0\n"),
            ("p/values.yaml", values),
            ("p/templates/policy.yaml", &policy()),
            (
                "p/templates/a.yaml",
                "{{ fail (printf \"bad: %v %s\" .Values.db (toJson .Values.db)) }}",
            ),
        ]);
        assert_withheld(&scratch, "helm template p", value);
        scratch.run("gatefold lint p").says("templates/a.yaml").says("bad: map[");
    }
}
