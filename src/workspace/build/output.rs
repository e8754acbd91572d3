//! What comes of a build.

use std::sync::Arc;

use crate::cluster::program::ProgramError;
use crate::config::Key;
use crate::krm::{self, Input, InputError, Object, Provenance, RelPath, Source, Spot, Unbuilt};
use crate::recipe::Build;
use crate::secrets;
use crate::yaml::{Path, Tolerance};

pub struct BuildOutput {
    pub input: Input,
    pub build: Build,
    /// If gatefold ran as a plugin: the keys that it was given, as far as they hold for its output.
    pub plugin_keys: Option<Vec<(Key, String)>>,
}

#[derive(Debug, thiserror::Error)]
pub enum BuildFailure {
    #[error("it needs {0}, and nothing is fetched")]
    Remote(String),
    #[error("it needs {0}, and no plugin but gatefold is run")]
    Plugin(String),
    #[error(
        "it has gatefold as a plugin, which kubectl cannot run, and kustomize is not on the PATH"
    )]
    OnlyKubectl,
    /// The kustomization or a plugin's configuration is wrong.
    #[error("{0}")]
    Invalid(String),
    #[error("cannot make a temporary copy of it: {0}")]
    Copy(#[from] std::io::Error),
    #[error("neither kustomize nor kubectl is on the PATH")]
    NoKustomize,
    #[error(transparent)]
    Program(ProgramError),
    #[error("its output cannot be read: {}", .0.message)]
    Output(#[from] InputError),
}

impl From<ProgramError> for BuildFailure {
    fn from(error: ProgramError) -> Self {
        secrets::hear_build_tool(&error.to_string());
        Self::Program(error)
    }
}

impl BuildFailure {
    /// Whether the build itself is at fault, and not what is missing here.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Program(ProgramError::Missing(_) | ProgramError::Unrunnable(..)) => false,
            failure => matches!(failure, Self::Program(_) | Self::Output(_) | Self::Invalid(_)),
        }
    }

    pub fn of(&self, file: RelPath, is_fatal: bool) -> Unbuilt {
        let help = match self {
            Self::Remote(_) | Self::Plugin(_) => {
                "build it yourself, and pipe the output to `gatefold lint -`"
            }
            Self::NoKustomize | Self::OnlyKubectl | Self::Program(ProgramError::Missing(_)) => {
                "install it"
            }
            Self::Program(ProgramError::Failed(program, _)) if program == "helm" => {
                "if it needs values, name their file in a [[package]] of gatefold.toml; if it lacks dependencies, run `helm dependency build`"
            }
            _ => "correct it, or list it under exclude in gatefold.toml",
        };
        Unbuilt { file, reason: self.to_string(), help, is_fatal }
    }
}

/// One source for each object of `output`, named after the file that the object came from.
pub fn traced(
    label: String,
    output: Vec<u8>,
    provenance: impl Fn(&Source) -> Arc<dyn Provenance>,
) -> Result<Input, InputError> {
    let stream = Source::parse_with(label.clone(), None, output, Tolerance::RepeatedKeys)?;
    let mut input = krm::explode(&stream)?;
    input.label_prefix = label;
    for source in &mut input.sources {
        let provenance = provenance(source);
        if let Some(root) =
            source.tree.documents().map(|found| found.root()).find(|root| root.is_map())
        {
            let spot =
                Spot { object: &Object::detached(root), field: &Path::of(&["kind"]), within: None };
            source.label = provenance.trace(&spot, source.tree.text()).label.to_owned();
        }
        source.provenance = Some(provenance);
    }
    Ok(input)
}
