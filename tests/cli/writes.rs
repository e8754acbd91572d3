//! No write is lost: not to an editor, a kill, a second run or a patch.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};

use crate::released::unpack;
use crate::support::manifests::*;
use crate::support::{GATEFOLD, Scratch};

fn package() -> Scratch {
    Scratch::with(&[
        ("p/kustomization.yaml", "resources: [team/t.yaml, team/c.yaml]\n"),
        ("p/team/t.yaml", &template("Labels")),
        ("p/team/c.yaml", &constraint("Labels", "owner")),
    ])
}

/// `--config` is read after the package, so a pipe there holds the run between reading and writing.
fn render_while(scratch: &Scratch, flags: &str, meanwhile: &str) -> crate::support::Run {
    scratch.write("config", config_map("config"));
    scratch.shell(&format!(
        "mkfifo pipe; gatefold render p {flags} --config pipe & (exec > pipe; {meanwhile}; cat config); wait $!"
    ))
}

#[test]
fn a_file_saved_after_it_was_read_stops_the_run() {
    for file in ["team/c.yaml", "kustomization.yaml"] {
        let scratch = package();
        let mut expected = scratch.files("p");
        expected.get_mut(file).unwrap().extend(b"# saved\n");
        render_while(&scratch, "", &format!("echo '# saved' >> p/{file}"))
            .exits(2)
            .says(&format!("{file} was saved after gatefold read it"));
        assert!(scratch.files("p") == expected && !scratch.path("p/pre").exists());
    }
}

#[test]
fn a_second_run_into_a_new_folder_is_turned_away() {
    let scratch = package();
    let second = "gatefold render p -o a/out --split=false 2> second >&2 || true";
    render_while(&scratch, "-o a/out", second).ok();
    assert!(scratch.read("second").contains("another gatefold is writing to a/out"));
    scratch.run("gatefold render p -o a/out").ok().says("nothing to change");
}

#[test]
fn a_run_that_fails_leaves_no_new_folder() {
    let scratch = package();
    scratch.run("gatefold render p -o a/out --forbid-kinds Labels").exits(1);
    assert!(!scratch.path("a").exists());
}

/// Kills a render once it has replaced the kustomization and before it has removed every old file.
fn killed_while_removing() -> Scratch {
    let names: Vec<_> = (0..300).map(|at| format!("c{at}.yaml")).collect();
    let killed = (0..30).find_map(|_| {
        let list = format!("resources: [t.yaml, {}]\n", names.join(", "));
        let scratch =
            Scratch::with(&[("p/kustomization.yaml", &list), ("p/t.yaml", &template("Labels"))]);
        names
            .iter()
            .for_each(|name| scratch.write(&format!("p/{name}"), constraint("Labels", name)));
        scratch.shell("cp -r p committed").ok();
        let mut command = Command::new(GATEFOLD);
        let mut child =
            command.arg("render").arg(scratch.path("p")).stdout(Stdio::null()).spawn().unwrap();
        while scratch.path("p/c0.yaml").exists() && child.try_wait().unwrap().is_none() {}
        child.kill().and_then(|()| child.wait()).unwrap();
        scratch.path("p/.gatefold-journal/journal").exists().then_some(scratch)
    });
    killed.expect("no kill landed")
}

#[test]
fn a_checkout_after_a_kill_is_not_taken_for_finished_work() {
    let scratch = killed_while_removing();
    // As `git checkout .` does: the tracked files come back, and the new ones stay.
    scratch.shell("cp --remove-destination committed/* p").ok();
    scratch.shell("gatefold render p; gatefold render committed").ok();
    assert!(scratch.files("p") == scratch.files("committed"));
}

#[test]
fn an_edit_after_a_kill_is_not_thrown_away() {
    let scratch = killed_while_removing();
    scratch.shell("cp --remove-destination committed/* p; echo '# mine' >> p/post/c1.yaml").ok();
    let before = scratch.files("p");
    scratch.run("gatefold render p").exits(2).says("post/c1.yaml has changed since");
    assert!(scratch.files("p") == before);
}

#[test]
fn a_checkout_after_a_kill_of_the_released_version_deletes_nothing() {
    let scratch = Scratch::new();
    unpack(&scratch, "v1/killed-while-removing", "p");
    unpack(&scratch, "v1/source", "p");
    let before = scratch.files("p");
    scratch.run("gatefold render p").exits(2).says("kustomization.yaml has changed since");
    assert!(scratch.files("p") == before);
}

#[test]
fn modes_and_owners_follow_files_and_folders() {
    for (flags, root) in [("", "p"), ("-o out", "out")] {
        let scratch = package();
        // Only root can give files away. For anyone else they are their own, before and after.
        scratch
            .shell("chmod 750 p; chmod 2770 p/team; [ $(id -u) != 0 ] || chown -R 1234:2345 p")
            .ok();
        let facts = |path: &str| {
            let found = fs::metadata(scratch.path(path)).unwrap();
            (found.mode(), found.uid(), found.gid())
        };
        let before = ["p", "p/team", "p/team/c.yaml", "p/kustomization.yaml"].map(facts);
        scratch.run(&format!("gatefold render p {flags}")).ok();
        let after = ["post", "post/team", "post/team/c.yaml", "kustomization.yaml"];
        assert_eq!(after.map(|path| facts(&format!("{root}/{path}"))), before);
        assert_eq!(facts(&format!("{root}/post/Kptfile")).1, before[0].1);
    }
}

#[test]
fn stale_output_gives_way_when_a_file_becomes_a_folder_and_back() {
    let scratch = package();
    let render = || scratch.run("gatefold render p -o out");
    scratch.write("p/notes", "a file");
    render().ok();
    scratch.shell("rm p/notes; mkdir -p p/notes/deep; echo inside > p/notes/deep/a").ok();
    render().ok();
    assert_eq!(scratch.read("out/notes/deep/a"), "inside\n");
    scratch.shell("rm -r p/notes; echo again > p/notes; echo mine > out/notes/mine").ok();
    render().exits(2).says("out/notes is in the way");
    scratch.remove("out/notes/mine");
    render().ok();
    assert_eq!(scratch.read("out/notes"), "again\n");
}

#[test]
fn a_package_skips_its_own_output_but_not_what_was_rendered_into_it() {
    let scratch = package();
    scratch.run("gatefold render p -o p/out").ok();
    scratch.pipe(config_map("chart"), "gatefold render - -o p/chart").ok();
    let output = scratch.files("p/out");
    scratch.run("gatefold render p").ok().says("skipped p/out, which holds this package's output");
    scratch.run("gatefold check p").ok().says("checked 3 objects");
    assert!(scratch.files("p/out") == output);
    scratch.run("gatefold check p/out").ok().says("checked 2 objects");
}

#[test]
fn a_huge_file_stops_the_run_only_if_it_may_be_a_manifest() {
    let scratch = Scratch::with(&[("a.yaml", &config_map("a"))]);
    let huge = |start: &str, size: u64| {
        scratch.write("huge.json", start);
        fs::File::options()
            .write(true)
            .open(scratch.path("huge.json"))
            .unwrap()
            .set_len(size)
            .unwrap();
        scratch.run("gatefold check .")
    };
    huge("[1, 2", 257 << 20).ok();
    huge("[1, 2", 1 << 40).ok();
    huge("{\"apiVersion\": ", 257 << 20).exits(2).says("larger than 256 MiB");
}

#[test]
fn a_file_that_its_folder_would_skip_does_not_stop_a_check_by_name() {
    let scratch = Scratch::with(&[
        ("values.yaml", "a: 1\na: 2\n"),
        (".krmignore", "chart\n"),
        ("chart/templates/a.yaml", &config_map("{{ .Release.Name")),
        ("a.yaml", &config_map("a")),
    ]);
    scratch.run("gatefold check .").ok();
    scratch
        .run("gatefold check values.yaml a.yaml chart/templates/a.yaml")
        .ok()
        .says("skipped values.yaml, which is no manifest")
        .says("checked 1 object");
}
