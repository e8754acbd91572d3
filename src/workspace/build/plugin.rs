//! Tells gatefold from the other plugins that a kustomization may configure.

use std::{env, iter};

use serde_json::{Value, json};

use super::BuildFailure;
use crate::config::{self, Config, FUNCTION_NAME, Key};
use crate::krm::{Source, annotations, kptfile, list_items};
use crate::workspace::Settings;
use crate::yaml::{Node, Tree};

pub enum Plugin {
    /// Part of kustomize, with this configuration.
    Builtin(Value),
    /// gatefold, as a program or as an image, with these keys.
    Own(Vec<(Key, String)>),
}

impl Plugin {
    /// Those that `source` configures. Fails at any other.
    pub fn all_in(source: &Source) -> Result<Vec<Self>, BuildFailure> {
        let roots = source.tree.documents().map(|document| document.root());
        let roots = roots.filter(|root| !root.is_null());
        let objects = roots.flat_map(|root| list_items(root).unwrap_or_else(|| vec![root]));
        objects.map(|object| Self::read(source, object)).collect()
    }

    fn read(source: &Source, object: Node<'_>) -> Result<Self, BuildFailure> {
        // kustomize would take the items for more plugins.
        if object.text_at(&["apiVersion"]) == Some("builtin") && object.get("items").is_none() {
            return Ok(Self::Builtin(object.to_json()));
        }
        let runtime = runtime(object).unwrap_or_default();
        let program = runtime["container"]["image"].as_str().or(runtime["exec"]["path"].as_str());
        if program.map(kptfile::function_name) != Some(FUNCTION_NAME) {
            let name = program.or(object.text_at(&["kind"])).unwrap_or_default();
            return Err(BuildFailure::Plugin(format!("the plugin {name:?} of {}", source.label)));
        }
        let invalid = |message| BuildFailure::Invalid(format!("{}: {message}", source.label));
        let mut config = Config::from_object(source, object)
            .map_err(|error| BuildFailure::Invalid(error.to_string()))?;
        let arguments = runtime["exec"]["args"].as_array().into_iter().flatten();
        let arguments =
            arguments.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
        let words = iter::once(FUNCTION_NAME.to_owned()).chain(arguments).collect();
        let flags = Settings::of_words(words).ok_or_else(|| {
            invalid("as a plugin, gatefold may have configuration flags only".to_owned())
        })?;
        flags.override_in(&mut config).map_err(|error| invalid(error.to_string()))?;
        Ok(Self::Own(config.given))
    }
}

/// What the configuration of a function says of how to run it.
fn runtime(object: Node<'_>) -> Option<Value> {
    let keys = [annotations::FUNCTION, "config.k8s.io/function"];
    let text = keys.iter().find_map(|key| object.text_at(&["metadata", "annotations", key]))?;
    let tree = Tree::parse(text.to_owned()).ok()?;
    let root = tree.documents().next()?.root();
    Some(root.to_json())
}

/// The configuration with which kustomize runs this very program, whichever the user's named.
pub fn own_configuration(number: usize, keys: &[(Key, String)]) -> Result<Value, BuildFailure> {
    let runtime = json!({"exec": {"path": env::current_exe()?.to_string_lossy()}});
    let spec: Value = keys.iter().map(|(key, text)| (key.to_string(), text.as_str())).collect();
    Ok(json!({
        "apiVersion": config::API_VERSION,
        "kind": config::KIND.kind,
        "metadata": {
            "name": format!("{FUNCTION_NAME}-{number}"),
            "annotations": {annotations::FUNCTION: runtime.to_string()},
        },
        "spec": spec,
    }))
}
