//! Configuration from YAML: a ConfigMap, a Gatefold object or a step of a Kptfile.

use super::{Config, Key};
use crate::krm::kptfile::{self, PipelineStep};
use crate::krm::{GroupKind, InputError, ObjectIx, Package, RelPath, Source};
use crate::yaml::Node;

pub const KIND: GroupKind<'static> = GroupKind::new("fn.kpt.dev", "Gatefold");
pub const API_VERSION: &str = "fn.kpt.dev/v1alpha1";

/// By which a pipeline or a kustomization names this function's image or program.
pub const FUNCTION_NAME: &str = "gatefold";

pub fn is_own_step(step: &PipelineStep<'_>) -> bool {
    step.function().as_deref() == Some(FUNCTION_NAME)
}

/// The root Kptfile, and gatefold's first step in it.
pub fn own_step<'a>(package: &Package<'a>) -> Option<(ObjectIx, PipelineStep<'a>)> {
    let ix = package.kptfile_in(&RelPath::default())?;
    Some((ix, kptfile::steps(&package[ix]).into_iter().find(is_own_step)?))
}

impl Config {
    /// Reads a ConfigMap or a Gatefold object.
    pub fn from_object(source: &Source, object: Node<'_>) -> Result<Self, InputError> {
        let error = |node: Node<'_>, message: String| source.error(node.range().start, message);
        let keys = match (object.text_at(&["apiVersion"]), object.text_at(&["kind"])) {
            (Some("v1"), Some("ConfigMap")) => "data",
            (Some(API_VERSION), Some("Gatefold")) => "spec",
            _ => {
                let message =
                    format!("the configuration must be a v1 ConfigMap or a {API_VERSION} Gatefold");
                return Err(error(object, message));
            }
        };
        for (field, _) in object.entries() {
            let name = field.key_name();
            if !["apiVersion", "kind", "metadata", "immutable", keys].contains(&name.as_ref()) {
                return Err(error(
                    field,
                    format!("unknown field {name:?}; the keys go under {keys}"),
                ));
            }
        }
        Self::from_keys(source, object.get(keys))
    }

    fn from_keys(source: &Source, keys: Option<Node<'_>>) -> Result<Self, InputError> {
        let error = |node: Node<'_>, message: String| source.error(node.range().start, message);
        let mut config = Self::default();
        let Some(keys) = keys.filter(|keys| !keys.is_null()) else { return Ok(config) };
        if !keys.is_map() {
            return Err(error(
                keys,
                "the configuration must be a mapping of keys to values".into(),
            ));
        }
        for (name, value) in keys.entries() {
            let key = Key::named(name.text().unwrap_or_default())
                .map_err(|message| error(name, message))?;
            let text = match value.text() {
                _ if value.is_null() => continue,
                Some(text) => Some(text.to_owned()),
                None if key.is_list() && value.is_seq() => value
                    .items()
                    .map(Node::text)
                    .collect::<Option<Vec<_>>>()
                    .map(|items| items.join(",")),
                None => None,
            };
            let text = text.ok_or_else(|| error(value, format!("{key} takes {}", key.values())))?;
            config.set(key, &text).map_err(|message| error(value, message))?;
        }
        Ok(config)
    }

    /// Reads gatefold's own step in the root Kptfile, if there is one.
    pub fn from_kptfile(package: &Package<'_>) -> Result<Self, InputError> {
        let Some((ix, step)) = own_step(package) else { return Ok(Self::default()) };
        let source = package.source_of(ix);
        match step.node.get("configPath") {
            None => Self::from_keys(source, step.node.get("configMap")),
            Some(field) => {
                let object = step
                    .config_file(&package[ix])
                    .and_then(|file| package.objects_in(&file).first().copied());
                let missing = || {
                    source.error(
                        field.range().start,
                        "this configPath names no object of the package",
                    )
                };
                let object = object.ok_or_else(missing)?;
                Self::from_object(package.source_of(object), package[object].node)
            }
        }
    }
}
