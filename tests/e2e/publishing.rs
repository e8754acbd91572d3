//! The commands that `plan` gives under a controller, with the real git, kustomize and Helm.

use serde_json::Value;

use crate::support::manifests::*;
use crate::support::{Scratch, repository, strings};

/// Runs the plan's commands up to the push, in a new repository.
fn publish(scratch: &Scratch, stdin: &str, arguments: &str) -> Value {
    let run = scratch.pipe(stdin, &format!("gatefold plan {arguments} --format json"));
    let plan = run.ok().never_says("gatefold apply").never_says("trial").objects().remove(0);
    let commands = strings(&plan["commands"]);
    let push = commands.iter().position(|command| *command == "git push").unwrap();
    let script = format!(
        "git init -q; git config user.name test; git config user.email test@example.com\n{}",
        commands[..push].join("\n")
    );
    let script = shlex::try_quote(&script).unwrap();
    scratch.pipe(stdin, &format!("sh -ec {script}")).ok().never_says("gatefold apply");
    plan
}

#[test]
fn the_commands_commit_a_rendered_package_where_the_steps_point() {
    let policy = policy();
    for applier in ["flux --flux-path p", "flux --flux-path far/out", "argocd", "config-sync"] {
        for source in ["folder", "overlay", "chart", "file", "stream"] {
            let scratch = Scratch::new();
            match source {
                "overlay" => {
                    scratch.write("base/kustomization.yaml", "resources: [all.yaml]\n");
                    scratch.write("base/all.yaml", &policy);
                    scratch.write("p/kustomization.yaml", "resources: [../base]\n");
                }
                "chart" => scratch.copy_in(&repository().join("examples/helm/chart"), "p"),
                "folder" => scratch.write("p/all.yaml", &policy),
                _ => scratch.write("all.yaml", &policy),
            }
            let path = match source {
                "file" => "all.yaml",
                "stream" => "-",
                _ => "p",
            };
            let plan = publish(&scratch, &policy, &format!("{path} --applier {applier}"));
            let commands = strings(&plan["commands"]);
            let output = commands.iter().find_map(|it| it.strip_prefix("git add ")).unwrap();
            let case = format!("{source} under {applier}: {plan:#}");
            // A folder that is rendered in place may lie anywhere in the Flux source.
            let flux_path = applier.strip_prefix("flux --flux-path ");
            let flux_path = flux_path.map(|given| if source == "folder" { given } else { output });
            let pointed = flux_path.unwrap_or(output);
            assert!(
                plan["steps"][0].as_str().unwrap().contains(&format!("{pointed} as")),
                "{case}"
            );
            assert_eq!(
                plan["steps"].to_string().contains("flux.yaml"),
                flux_path.is_some(),
                "{case}"
            );
            let flags = flux_path.map_or(applier.to_owned(), |it| format!("flux --flux-path {it}"));
            scratch.run("git clone -q . clone").ok();
            scratch
                .run(&format!("gatefold check clone/{output} --applier {flags}"))
                .ok()
                .says("checked 2");
        }
    }
}
