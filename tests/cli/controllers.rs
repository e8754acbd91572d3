//! Under a controller, `plan` and `render` give that controller's next step.

use crate::support::Scratch;
use crate::support::manifests::*;

const CONTROLLERS: [(&str, &str); 3] = [
    ("--applier flux --flux-path p", "Flux Kustomization"),
    ("--applier argocd", "Application"),
    ("--applier config-sync", "RootSync"),
];

#[test]
fn no_package_is_told_to_run_apply() {
    let (template, constraint) = (template("Labels"), constraint("Labels", "owner"));
    for (flags, pointer) in CONTROLLERS {
        for package in [&policy(), &template, &constraint] {
            for more in ["", "--split=false", "--ignore flux", "--stage pre", "--stage post"] {
                let scratch = Scratch::with(&[("p/all.yaml", package)]);
                for command in ["plan p", "plan p/all.yaml", "render p -o out"] {
                    let run = scratch.run(&format!("gatefold {command} {flags} {more}")).ok();
                    let run = run.never_says("gatefold apply").never_says("trial");
                    // A stage can be left with nothing to deploy.
                    let is_empty = command.starts_with("render") && more.starts_with("--stage");
                    assert!(is_empty || run.all().contains(pointer), "{flags} {more}: {run:?}");
                }
            }
        }
    }
}

#[test]
fn flux_is_told_what_must_point_where() {
    let scratch = Scratch::with(&[("p/all.yaml", &policy()), ("t/all.yaml", &template("Labels"))]);
    for (arguments, said) in [
        ("p", "must have ./a/b as its spec.path, or a folder above that lists it; flux.yaml then"),
        ("p", "3. Flux applies pre (1 object)"),
        ("t", "1. a Flux Kustomization must have ./a/b as its spec.path\n"),
        ("p --ignore flux", "each of ./a/b/pre and ./a/b/post as its spec.path, and depend on"),
        ("p --split=false", "commit each new template ahead of its constraints"),
        ("p --stage post", "--flux-path=a/b -o a/b`, and commit that folder"),
    ] {
        scratch
            .run(&format!("gatefold plan {arguments} --applier flux --flux-path a/b"))
            .ok()
            .says(said);
    }
}
