//! The real kubectl reads what gatefold claims that it reads, before and after a render.

use serde_json::Value;

use crate::support::Scratch;
use crate::support::lenient;
use crate::support::manifests::*;

#[test]
fn kubectl_agrees_on_lenient_yaml() {
    let scratch = Scratch::new();
    let read = |path: &str| -> Vec<Value> {
        let json =
            scratch.run(&format!("kubectl label --local -R -f {path} a=b -o json")).ok().stdout;
        serde_json::Deserializer::from_str(&json).into_iter().map(Result::unwrap).collect()
    };
    for (text, expected) in lenient::values() {
        scratch.write("value.yaml", config_map("a") + text);
        assert_eq!(read("value.yaml")[0]["value"], expected, "{text}");
    }
    for (at, separator) in lenient::SEPARATORS.into_iter().enumerate() {
        scratch.write(
            &format!("{at}/a.yaml"),
            template("Labels") + separator + &constraint("Labels", "owner"),
        );
        let mut before = read(&at.to_string());
        scratch.run(&format!("gatefold render {at} --applier kubectl")).ok();
        before.reverse();
        assert_eq!((before.len(), read(&at.to_string())), (2, before));
    }
}
