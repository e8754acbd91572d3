//! The checks behind the targets in `fuzz/`. A panic is a finding.
#![allow(clippy::expect_used, reason = "a panic is how a fault is reported")]

use crate::cli::{Verdict, function};
use crate::config::Key;
use crate::engine::compile_rego;
use crate::gatekeeper::code::Target;
use crate::gatekeeper::location::Location;
use crate::krm::depends_on;
use crate::krm::quantity::{self, Precision};
use crate::workspace::Settings;
use crate::yaml::{Tolerance, Tree};

/// The first bytes choose edits, and the rest is the YAML to make them in.
pub fn splice(data: &[u8]) {
    if let Some((choices, Ok(text))) =
        data.split_at_checked(9).map(|(choices, text)| (choices, str::from_utf8(text)))
    {
        crate::yaml::oracle::check_edits(text, choices);
    }
}

/// What is stored is stored unchanged, and a suggestion is valid.
pub fn quantity(text: &str) {
    for precision in [Precision::Milli, Precision::Nano] {
        if let Ok(stored) = quantity::stored(text, precision) {
            assert_eq!(quantity::stored(&stored.text, precision), Ok(stored));
        } else if let Some(meant) = quantity::suggestion(text) {
            assert!(quantity::stored(&meant, Precision::Nano).is_ok());
        }
    }
}

/// An entry that parses is written back as it was.
pub fn depends_on(text: &str) {
    for entry in depends_on::entries(text) {
        if let Some(id) = depends_on::parse(entry) {
            assert_eq!(depends_on::format(id).as_deref(), Some(entry));
        }
    }
}

/// The first byte chooses a configuration. What the function writes, it reads and has nothing to add to.
pub fn function(data: &[u8]) {
    let Some((choice, input)) = data.split_first() else { return };
    let flags: &[(Key, &str)] = match choice % 6 {
        0 => &[(Key::Applier, "argocd")],
        1 => &[(Key::Applier, "flux"), (Key::FluxPath, "p")],
        2 => &[(Key::EmitCrds, "true")],
        3 => &[(Key::Webhooks, "strict"), (Key::Inventory, "per-stage")],
        _ => &[],
    };
    let mut settings = Settings::default();
    settings.flags.extend(flags.iter().map(|&(key, value)| (key, value.to_owned())));
    let Ok(first) = function::answer(input.to_vec(), &settings) else { return };
    settings.flags.push((Key::Mode, "check".to_owned()));
    let shown = String::from_utf8_lossy(&first.stdout).into_owned();
    let second = function::answer(first.stdout, &settings).expect(&shown);
    assert!(
        first.verdict == Verdict::Failed || second.verdict == Verdict::Done,
        "{}\n{shown}",
        second.stderr
    );
}

/// An error points into the text, and space at the start means nothing.
pub fn location(text: &str) {
    match text.parse::<Location>() {
        Ok(location) => assert!(format!(" {text}").parse() == Ok(location)),
        Err(error) => assert!(text.is_char_boundary(error.offset)),
    }
}

/// In either version, each fault points into the text as it was written, not as it was adapted.
/// What has no fault is then run, which reaches the parsers inside its functions.
pub fn rego(text: &str) {
    for version in ["v0", "v1"] {
        let code =
            serde_json::json!([{"engine": "Rego", "source": {"rego": text, "version": version}}]);
        let Ok(tree) = Tree::of_json(&serde_json::json!({"spec": {"targets": [{"code": code}]}}))
        else {
            return;
        };
        let Some(rego) = Target::of(tree.document(0).root()).and_then(|target| target.rego())
        else {
            return;
        };
        let faults = compile_rego(&rego).faults;
        for fault in faults {
            assert!(
                rego.modules[0].text().get(fault.at.range.clone()).is_some(),
                "{:?}",
                fault.at.range
            );
        }
        crate::engine::run_briefly(&rego);
    }
}

/// What is read strictly is read the same with tolerance, and all that is read can be used.
pub fn tolerant(text: &str) {
    let values = |tree: &Tree| Vec::from_iter(tree.documents().map(|it| it.root().to_json()));
    let strict = Tree::parse(text.to_owned()).ok();
    for tolerance in [Tolerance::RepeatedKeys, Tolerance::Templates] {
        match Tree::parse_with(text.to_owned(), tolerance) {
            Ok((tree, _)) => {
                assert_eq!(tree.text(), text);
                let (read, is_plain) = (values(&tree), !text.contains("{{"));
                assert!(!is_plain || strict.as_ref().is_none_or(|it| values(it) == read));
            }
            Err((error, _)) => assert!(error.offset <= text.len()),
        }
    }
}

/// An expression is compiled and run, and each fault points into its text.
pub fn cel(text: &str) {
    crate::engine::check_expression(text);
}
