//! Packages that belong to clusters, against stand-ins for their API servers.

use std::time::Duration;

use serde_json::json;

use crate::support::manifests::*;
use crate::support::mock::{Mock, holding, status};
use crate::support::policies::Version::Key;
use crate::support::policies::pod;
use crate::support::{Scratch, objects};

const AUDIT: &str = "gatefold audit --ignore not-enforced";

/// Each cluster has a package of its name, with one ConfigMap. The context `other` is current.
fn fleet(clusters: &[(&str, &Mock)]) -> Scratch {
    let (scratch, mut listed) = (Scratch::new(), String::new());
    let mut config = json!({"current-context": "other", "users": [{"name": "u", "user": {}}]});
    let each = clusters.iter().map(|(name, mock)| {
        let server = format!("http://127.0.0.1:{}", mock.port);
        let context = json!({"name": name, "context": {"cluster": name, "user": "u"}});
        (json!({"name": name, "cluster": {"server": server}}), context)
    });
    let (servers, contexts): (Vec<_>, Vec<_>) = each.unzip();
    (config["clusters"], config["contexts"]) = (servers.into(), contexts.into());
    scratch.write("../kubeconfig", config.to_string());
    for (name, _) in clusters.iter().filter(|(name, _)| *name != "other") {
        scratch.write(&format!("c/{name}/notes.yaml"), config_map(name));
        listed += &listing(&format!("c/{name}"), name);
    }
    scratch.write("gatefold.toml", listed);
    scratch
}

fn listing(path: &str, context: &str) -> String {
    format!("[[package]]\npath = {}\ncontext = {}\n", json!(path), json!(context))
}

fn empty() -> Mock {
    Mock::start(|_| None)
}

/// The names of the objects that were stored.
fn written(mock: &Mock) -> Vec<String> {
    let writes = mock
        .requests()
        .into_iter()
        .filter(|it| it.line.starts_with("PATCH") && !it.line.contains("dryRun"));
    writes.map(|it| objects(&it.body)[0]["metadata"]["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_package_goes_to_its_own_cluster_and_to_no_other() {
    let (prod, other) = (empty(), empty());
    let scratch = fleet(&[("prod", &prod), ("other", &other)]);
    for command in ["apply", "diff", "wait", "audit", "test --live --objects c"] {
        for path in ["c/prod", "c/prod/notes.yaml", "./c/../c/prod/", "."] {
            let run = scratch.run(&format!("gatefold {command} {path} --context other"));
            run.exits(2).says("belongs to the context prod and not to other");
        }
    }
    assert!(prod.requests().is_empty());
    scratch.run("gatefold apply c/prod").ok().says("context: prod\n");
    scratch.run("gatefold apply c/prod/notes.yaml --context prod").ok();
    scratch.shell("cd c/prod; gatefold apply - --context= < notes.yaml").ok();
    assert_eq!(written(&prod), ["prod"; 3]);
    assert!(other.requests().is_empty());
    scratch.write("loose.yaml", config_map("loose"));
    scratch.run("gatefold apply loose.yaml").ok().says("context: other\n");
}

#[test]
fn apply_goes_in_the_listed_order_and_stops_at_the_first_failure() {
    let refusing = Mock::start(|it| it.line.starts_with("PATCH").then(|| status(422, "not today")));
    let (first, last) = (empty(), empty());
    let scratch = fleet(&[("zone", &first), ("mid", &refusing), ("apex", &last)]);
    scratch.run("gatefold apply . --dry-run").ok().says("context: apex\n").says("a dry run");
    assert!(first.requests().is_empty());
    let run = scratch.run("gatefold apply .").exits(1).says("== mid: c/mid\n").says("not today");
    insta::assert_snapshot!("fleet-apply", run.stdout);
    assert_eq!(written(&first), ["zone"]);
    assert!(last.requests().is_empty());

    scratch.write("c/mid/notes.yaml", template("Labels").replace("name: labels", "name: tags"));
    scratch.run("gatefold apply .").exits(1).says("error findings: nothing was applied");
    scratch.write("c/mid/notes.yaml", "apiVersion: v1\nkind: [");
    scratch.run("gatefold apply .").exits(2).says("not started");
    assert!(last.requests().is_empty());
}

#[test]
fn one_package_may_be_listed_for_several_clusters_each_with_its_own_keys() {
    let (staging, prod) = (empty(), empty());
    let scratch = fleet(&[("staging", &staging), ("prod", &prod)]);
    let both = listing("c/prod", "staging") + &listing("c/prod", "prod");
    scratch.write("gatefold.toml", &both);
    scratch.run("gatefold check .").ok().says("checked 1 object");
    scratch.run("gatefold apply c/prod --context staging").ok();
    assert!(prod.requests().is_empty());
    scratch.run("gatefold apply c/prod").ok();
    assert_eq!([written(&staging).len(), written(&prod).len()], [2, 1]);
    scratch
        .shell("cd c/prod; gatefold apply - < notes.yaml")
        .exits(2)
        .says("--context staging or prod");
    scratch.write("gatefold.toml", both + "forbidKinds = ['ConfigMap']\n");
    scratch.run("gatefold apply .").exits(1).says("forbidden-kind");
    assert_eq!([written(&staging).len(), written(&prod).len()], [3, 1]);
}

#[test]
fn two_contexts_of_one_address_may_be_two_clusters() {
    let proxy = empty();
    fleet(&[("prod", &proxy), ("staging", &proxy)]).run("gatefold apply . --set s --dry-run").ok();
}

#[test]
fn what_could_reach_the_wrong_cluster_or_prune_a_neighbour_is_refused_before_any_request() {
    let (prod, other) = (empty(), empty());
    let scratch = fleet(&[("prod", &prod), ("other", &other)]);
    scratch.write("c/more/notes.yaml", config_map("more"));
    let own = listing("c/prod", "prod");
    for (listed, flags, said) in [
        (own.clone() + "[[package]]\npath = 'c/more'\n", "", "gives c/more no context"),
        ("[[package]]\npath = 'c/more'\n".to_owned(), "", "name c/more"),
        (own.clone() + &listing("c/more", "prod"), "--set s --prune", "each would prune the other"),
        (listing("c/prod", ""), "", "gatefold.toml: line 3, column 11"),
        (own.replace("\"prod\"", "['prod']"), "", "list a package once for each cluster"),
        ("context = 'prod'\n".to_owned(), "", "belongs under a [[package]]"),
    ] {
        scratch.write("gatefold.toml", listed);
        scratch.run(&format!("gatefold apply . {flags}")).exits(2).says(said);
    }
    scratch.write("gatefold.toml", listing("c/prod", "prud"));
    scratch.run("gatefold apply c/prod").exits(1).says("prud");
    assert!(prod.requests().is_empty() && other.requests().is_empty());
}

#[test]
fn audit_and_diff_give_one_table_and_a_cluster_that_fails_hides_no_other() {
    let cluster = |live: &[&str]| Mock::holding(objects(&stream(live)), &[]);
    let (clean, dirty) = (cluster(&[&Key.policy()]), cluster(&[&Key.policy(), &pod("web")]));
    let closed = Mock::start(|_| Some(status(401, "who?")));
    let scratch = fleet(&[("a|b", &clean), ("closed", &closed), ("prod", &dirty)]);
    let run = scratch.run(AUDIT).exits(1).says("closed | error: ").says("== prod\n");
    insta::assert_snapshot!("fleet-audit", run.stdout);
    let markdown = scratch.run(&format!("{AUDIT} --format markdown")).exits(1);
    markdown.says("| `a\\|b` | 1 | 0 | 0 | 0 | 0 |").says("\n## `prod`\n").says("`Pod/shop/web`");
    let report = scratch.run(&format!("{AUDIT} --format json")).exits(1).objects().remove(0);
    let clusters = &report["clusters"];
    assert_eq!([&clusters[0]["denied"], &clusters[2]["denied"]], [0, 1]);
    assert_eq!(clusters[2]["violations"][0]["object"]["name"], "web");
    assert!(clusters[1]["error"].is_string() && clusters[2]["error"].is_null(), "{report}");
    scratch.shell(&format!("cd c/prod; {AUDIT}")).exits(1).never_says("CLUSTER");
    scratch.run(&format!("{AUDIT} --context 'a|b'")).ok().never_says("CLUSTER");

    let (one, two) = (empty(), empty());
    let scratch = fleet(&[("one", &one), ("two", &two)]);
    let run = scratch.run("gatefold diff .").exits(1);
    insta::assert_snapshot!("fleet-diff", run.stdout);
    let report = scratch.run("gatefold diff . --format json").exits(1).objects().remove(0);
    assert_eq!(report["clusters"][1]["package"], "c/two");
    assert_eq!(report["clusters"][1]["changes"][0]["object"]["name"], "two");
    assert_eq!(report["clusters"][1]["newlyDenied"], json!([]));
    fleet(&[("one", &one), ("closed", &closed)])
        .run("gatefold diff .")
        .exits(2)
        .says("create ConfigMap");
    assert!(written(&one).is_empty());
}

#[test]
fn the_clusters_are_asked_at_the_same_time() {
    let ((to_first, at_first), (to_second, at_second)) =
        (std::sync::mpsc::channel(), std::sync::mpsc::channel());
    let meeting = |tell: std::sync::mpsc::Sender<()>, hear: std::sync::mpsc::Receiver<()>| {
        let (answer, mut has_met) = (holding(objects(&Key.policy()), &[]), false);
        Mock::start(move |request| {
            let _ = tell.send(());
            has_met = has_met || hear.recv_timeout(Duration::from_secs(20)).is_ok();
            if has_met { answer(request) } else { Some(status(401, "alone")) }
        })
    };
    let (one, two) = (meeting(to_second, at_first), meeting(to_first, at_second));
    fleet(&[("one", &one), ("two", &two)]).run(AUDIT).ok();
}

#[test]
fn a_printed_command_names_the_packages_cluster() {
    let scratch = fleet(&[("prod", &empty())]);
    scratch.write("c/prod/notes.yaml", policy());
    let run = scratch.run("gatefold render c/prod -o out --applier kubectl").ok();
    run.says("--applier=kubectl --context=prod`")
        .says("-f out/pre --context=prod && gatefold wait out");
    scratch.write("gatefold.toml", listing("c/prod", "a") + &listing("c/prod", "b"));
    scratch
        .run("gatefold render c/prod")
        .ok()
        .says("`gatefold apply c/prod`")
        .never_says("by hand");
}

#[cfg(unix)]
#[test]
fn a_signal_between_two_packages_keeps_the_second_from_its_cluster() {
    let (one, two) = (empty(), empty());
    let mut scratch = fleet(&[("one", &one), ("two", &two)]);
    scratch.write("c/two/kustomization.yaml", "namespace: default\nresources: [notes.yaml]\n");
    let work = scratch.path("").display().to_string();
    let build = format!("cd '{work}'; kill -INT $(cat ../pid); sleep 0.2; cat c/two/notes.yaml");
    scratch.write_program("bin/kustomize", &build);
    scratch.put_first_on_path(&scratch.path("bin"));
    let run = scratch.shell("echo $$ > ../pid; exec gatefold apply .");
    run.exits(1).says("failed: interrupted");
    assert_eq!([written(&one).len(), written(&two).len()], [1, 0]);
}
