//! The image `localhost/gatefold:dev`, under podman.

use crate::support::manifests::*;
use crate::support::{Scratch, repository};

pub const IMAGE: &str = "localhost/gatefold:dev";

pub fn scratch() -> Scratch {
    let mut scratch = Scratch::new();
    scratch.copy_in(&repository().join("examples"), ".");
    // Rootless podman keeps its images in the real home.
    scratch.env.remove("HOME");
    scratch.env.insert("KPT_FN_RUNTIME", "podman".into());
    scratch.write_program("bin/docker", r#"exec podman "$@""#);
    scratch.put_first_on_path(&scratch.path("bin"));
    scratch
}

#[test]
fn it_holds_little_but_the_binary_and_runs_as_nobody() {
    let facts = scratch()
        .run(&format!("podman image inspect {IMAGE} --format '{{{{.Size}}}} {{{{.Config.User}}}}'"))
        .ok()
        .stdout;
    let (size, user) = facts.trim().split_once(' ').unwrap();
    let binary = repository().join("dist/gatefold").metadata().unwrap().len();
    assert!(size.parse::<u64>().unwrap() < binary + 1_000_000, "{size} bytes");
    assert_eq!(user, "nobody");
}

#[test]
fn under_kpt_it_does_what_the_binary_does() {
    let scratch = scratch();
    for (folder, step) in [("a", "exec: gatefold"), ("b", &format!("image: {IMAGE}"))] {
        scratch.copy_in(&scratch.path("policies"), folder);
        scratch.copy_in(&scratch.path("autopilot/install"), folder);
        scratch.write(
            &format!("{folder}/Kptfile"),
            format!("{KPTFILE}pipeline:\n  mutators:\n    - {step}\n"),
        );
        scratch.run(&format!("kpt fn render {folder} --allow-exec --image-pull-policy never")).ok();
        scratch.remove(&format!("{folder}/Kptfile"));
    }
    assert!(
        scratch.files("a").contains_key("pre/webhook.yaml")
            && scratch.files("a") == scratch.files("b")
    );
    scratch.run(&format!("kpt fn doc --image {IMAGE}")).ok().says("KRM function");
}

#[test]
fn under_kustomize_it_does_what_the_binary_does() {
    let scratch = scratch();
    let with_binary = scratch
        .run("kustomize build kustomize/post --enable-alpha-plugins --enable-exec")
        .ok()
        .says("NoNodePorts")
        .stdout;
    scratch.replace(
        "kustomize/post/gatefold.yaml",
        "exec:\n        path: gatefold",
        &format!("container:\n        image: {IMAGE}"),
    );
    assert_eq!(
        scratch.run("kustomize build kustomize/post --enable-alpha-plugins").ok().stdout,
        with_binary
    );
}

#[test]
fn it_has_an_empty_tmp_that_anyone_may_write_to() {
    let script = format!(
        "id=$(podman create {IMAGE}); podman export -o image.tar $id; podman rm $id >/dev/null; tar tvf image.tar"
    );
    let listing = scratch().shell(&script).ok().stdout;
    let tmp: Vec<_> = listing.lines().filter(|line| line.contains(" tmp/")).collect();
    assert!(tmp.len() == 1 && tmp[0].starts_with("drwxrwxrwt"), "{listing}");
}

/// With the image's own binary: a debug build is too slow to count this many nodes.
#[test]
fn too_many_nodes_are_refused_before_they_fill_one_gigabyte() {
    let scratch = Scratch::with(&[("input", &format!("[{}]", "1,".repeat(12_000_000)))]);
    let binary = repository().join("dist/gatefold");
    let script = format!("ulimit -v 1000000; ulimit -t 240; '{}' < input", binary.display());
    scratch.shell(&script).exits(2).says("more than 10000000 YAML nodes");
}
