//! Hostile sizes and failing disks.

use std::fs;
use std::process::{Command, Stdio};

use crate::support::manifests::*;
use crate::support::{GATEFOLD, Run, Scratch, generate};

/// With 1 GB of memory and `seconds` of processor time, which a busy machine does not stretch.
fn capped(scratch: &Scratch, seconds: u32, script: &str) -> Run {
    scratch.shell(&format!("ulimit -v 1000000; ulimit -t {seconds}; {script}"))
}

#[test]
fn past_a_limit_input_is_refused_quickly() {
    let laughs = (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, at| {
        text + &format!("a{at}: &a{at} [*a{0}, *a{0}, *a{0}]\n", at - 1)
    });
    let tower = (1..300).fold("a0: &a0 []\n".to_owned(), |text, at| {
        text + &format!("a{at}: &a{at} [*a{}]\n", at - 1)
    });
    let merges = (1..300).fold("a0: &a0 {k: v}\n".to_owned(), |text, at| {
        text + &format!("a{at}: &a{at} {{<<: *a{}}}\n", at - 1)
    });
    for (input, message) in [
        (laughs, "aliases expand to more than 16 MiB"),
        (tower, "nested more than 200 levels"),
        (merges, "nested more than 200 levels"),
        ("a: &a [*a]".to_owned(), "refers to a node that contains it"),
        ("&a {<<: *a}".to_owned(), "refers to a node that contains it"),
        ("[".repeat(1_000_000), "line 1"),
        ("- ".repeat(1_000_000), "nested more than 200 levels"),
    ] {
        let scratch = Scratch::with(&[("input", &input)]);
        assert_eq!(capped(&scratch, 5, "gatefold < input").exits(2).says(message).stdout, "");
    }
    let scratch = Scratch::new();
    capped(&scratch, 5, "gatefold < /dev/zero").exits(2).says("larger than 256 MiB");
    fs::File::create(scratch.path("huge.yaml")).unwrap().set_len(1 << 40).unwrap();
    capped(&scratch, 5, "gatefold check .").exits(2).says("larger than 256 MiB");
}

/// The cap is far above what a debug build needs, and far below what a quadratic one would.
#[test]
fn awkward_shapes_stay_linear() {
    let keys: String = (0..30_000).map(|at| format!("    key{at}: {at}\n")).collect();
    for (input, flags, code) in [
        (generate::one_kind(10_000), "", 0),
        (generate::near_misses(2_000), "", 1),
        (generate::chain(10_000), "--applier argocd", 0),
        (
            generate::chain(10_000)
                .replace("last: link", "config.kubernetes.io/depends-on: /ConfigMap/link-0"),
            "",
            1,
        ),
        (generate::one_scalar(5_000_000), "", 0),
        (generate::json_on_one_line(&generate::pairs(1_500)), "", 0),
        (object("v1", "ResourceQuota", "q") + "spec:\n  hard:\n" + &keys, "--normalize", 0),
    ] {
        capped(
            &Scratch::with(&[("input", &input)]),
            30,
            &format!("gatefold {flags} < input > output 2> log"),
        )
        .exits(code);
    }
}

#[test]
fn a_second_run_over_a_rewritten_webhook_stays_linear() {
    let scratch = Scratch::with(&[("input", &generate::mutators(8_000))]);
    capped(
        &scratch,
        30,
        "gatefold < input > once 2> log; gatefold < once > twice 2> log; cmp once twice",
    )
    .ok();
}

#[test]
fn nesting_up_to_the_limit_works() {
    let nest = |open: &str, inner: &str, close: &str| {
        format!("{}{inner}{}", open.repeat(190), close.repeat(190))
    };
    let deep =
        constraint("Deep", "c").replace("    level: high", &format!("    {}", nest("[", "x", "]")));
    let input = stream(&[
        &template_with_schema("Deep", &nest("{type: array, items: ", "{type: integer}", "}")),
        &deep,
    ]);
    capped(&Scratch::with(&[("input", &input)]), 5, "gatefold < input")
        .exits(1)
        .says("must be of type integer");
}

fn large_package() -> Scratch {
    let scratch = Scratch::with(&[
        ("p/kustomization.yaml", "resources: [z.yaml]\n"),
        ("p/z.yaml", &format!("{}# {}\n", template("Labels"), "x".repeat(9000))),
    ]);
    (0..300).for_each(|at| {
        scratch.write(&format!("p/d{}/c{at}.yaml", at % 7), constraint("Labels", &format!("c{at}")))
    });
    scratch
}

fn finished() -> std::collections::BTreeMap<String, Vec<u8>> {
    let scratch = large_package();
    scratch.run("gatefold render p").ok();
    scratch.files("p")
}

/// A file size limit stands in for a full disk: both make a write fail halfway.
#[test]
fn a_failed_write_changes_nothing() {
    let scratch = large_package();
    let before = scratch.files(".");
    for flags in ["", "-o out"] {
        scratch
            .shell(&format!("trap '' XFSZ; ulimit -f 4; gatefold render p {flags}"))
            .exits(2)
            .says("cannot write to");
        assert!(scratch.files(".") == before && !scratch.path("out").exists());
    }
    scratch.run("gatefold render p").ok();
    assert!(scratch.files("p") == finished());
}

#[test]
fn a_read_only_folder_undoes_what_was_done() {
    use std::os::unix::process::CommandExt;
    let scratch = large_package();
    let before = scratch.files("p");
    scratch.shell(&format!("cp '{GATEFOLD}' ../gatefold; chmod -R a+rwX ..; chmod a-w p/d5")).ok();
    let mut command = Command::new(scratch.path("../gatefold"));
    if scratch.run("id -u").stdout.trim() == "0" {
        // Nothing is read-only to root.
        command.uid(65534).gid(65534);
    }
    let output = command.args(["render", "p"]).current_dir(scratch.path(".")).output().unwrap();
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("d5"),
        "{output:?}"
    );
    assert!(scratch.files("p") == before && !scratch.path("p/pre").exists());
    scratch.shell("chmod u+w p/d5; gatefold render p").ok();
    assert!(scratch.files("p") == finished());
}

#[test]
fn a_kill_at_any_stage_loses_no_object_and_the_next_run_finishes() {
    let finished = finished();
    // Each path appears or goes at another stage: staging, committed, creating, removing.
    for (path, appears) in [
        (".gatefold-journal/5.new", true),
        (".gatefold-journal/journal", true),
        ("post/d1", true),
        ("d0/c0.yaml", false),
    ] {
        let caught_midway = (0..20).any(|_| {
            let scratch = large_package();
            let mut child = Command::new(GATEFOLD)
                .arg("render")
                .arg(scratch.path("p"))
                .stdout(Stdio::null())
                .spawn()
                .unwrap();
            while scratch.path("p").join(path).exists() != appears
                && child.try_wait().unwrap().is_none()
            {}
            child.kill().and_then(|()| child.wait()).unwrap();
            let is_midway = scratch.path("p/.gatefold-journal").exists();
            let objects: Vec<_> = scratch.objects_by_file("p").into_values().flatten().collect();
            let names: std::collections::BTreeSet<_> = objects
                .iter()
                .filter(|object| object.get("spec").is_some())
                .map(|object| object["metadata"]["name"].to_string())
                .collect();
            assert_eq!(names.len(), 301);
            if scratch.path("p/.gatefold-journal/journal").exists() {
                scratch.run("gatefold check p").exits(2).says("was interrupted");
            }
            scratch.run("gatefold render p").ok();
            assert!(scratch.files("p") == finished);
            is_midway
        });
        assert!(caught_midway, "no kill landed at {path}");
    }
}
