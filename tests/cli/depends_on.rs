use crate::support::manifests::*;
use crate::support::{DEPENDS_ON, annotation, function, named};

fn edges_after(written: &str, flags: &str) -> Option<String> {
    let constraint = depending(&constraint("Labels", "owner"), written);
    let input = stream(&[
        &template("Labels"),
        &constraint,
        &config_map("a"),
        &object("v1", "Namespace", "team"),
    ]);
    annotation(named(&function(&input, flags).ok().objects(), "owner"), DEPENDS_ON)
        .map(str::to_owned)
}

#[test]
fn the_edge_joins_the_users_own_entries_once() {
    let edge = edge_to("Labels");
    for (written, expected) in [
        ("", edge.clone()),
        ("''", edge.clone()),
        ("/ConfigMap/a", format!("/ConfigMap/a,{edge}")),
        (&format!("{edge} , /ConfigMap/a"), format!("{edge} , /ConfigMap/a")),
        (&format!("/ConfigMap/a,{edge},/ConfigMap/a,{edge}"), format!("/ConfigMap/a,{edge}")),
        (&edge_to("Gone"), edge.clone()),
    ] {
        assert_eq!(edges_after(written, ""), Some(expected));
    }
}

#[test]
fn per_stage_drops_only_the_edges_that_cross() {
    let written = format!("/Namespace/team,/ConfigMap/a,{}", edge_to("Labels"));
    assert_eq!(edges_after(&written, "--inventory per-stage").as_deref(), Some("/ConfigMap/a"));
    assert_eq!(edges_after(&written, "--inventory per-stage --split=false"), Some(written));
}

#[test]
fn an_edge_to_an_absent_template_is_removed() {
    let (bare, linked) = (
        constraint("Labels", "owner"),
        depending(&constraint("Labels", "owner"), &edge_to("Labels")),
    );
    assert_eq!(function(&linked, "").ok().says("warning[missing-template]").stdout, bare);
    assert_eq!(
        function(&linked, "--external-templates Labels").ok().never_says("warning").stdout,
        bare
    );
}

#[test]
fn a_shared_anchor_does_not_spread_the_edge() {
    let anchored = constraint("Labels", "owner")
        .replace("metadata:\n", "metadata:\n  annotations: &shared {team: a}\n");
    let input = resource_list(&[
        &template("Labels"),
        &anchored,
        &(config_map("other") + "  annotations: *shared\n"),
    ]);
    let objects = function(&input, "").ok().objects();
    assert_eq!(
        named(&objects, "other")["metadata"]["annotations"],
        serde_json::json!({"team": "a"})
    );
    assert_eq!(annotation(named(&objects, "owner"), DEPENDS_ON), Some(&*edge_to("Labels")));
}

#[test]
fn one_object_can_ignore_a_rule() {
    let input = stream(&[
        &template("Labels"),
        &annotated(&constraint("Labels", "owner"), "gatefold/ignore: split, depends-on"),
    ]);
    assert_eq!(function(&input, "").ok().stdout, input);
}

#[test]
fn only_cluster_scoped_gatekeeper_kinds_lose_their_namespace() {
    let config = object("config.gatekeeper.sh/v1alpha1", "Config", "config") + "  namespace: x\n";
    let input = stream(&[
        &template("Labels").replace("metadata:\n", "metadata:\n  namespace: x\n"),
        &config,
    ]);
    assert_eq!(function(&input, "").ok().stdout, stream(&[&template("Labels"), &config]));
}
