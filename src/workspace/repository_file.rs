//! Reads `gatefold.toml`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::read::{label_from_here, read_file};
use crate::config::{Config, Key, choices};
use crate::krm::{InputError, RelPath};
use crate::yaml::{Encoding, Position};

pub const FILE_NAME: &str = "gatefold.toml";

pub struct RepositoryFile {
    pub keys: Vec<(Key, String)>,
    pub exclude: Gitignore,
    pub packages: Vec<Listed>,
}

/// One `[[package]]`.
pub struct Listed {
    pub path: RelPath,
    pub keys: Vec<(Key, String)>,
    pub values: Vec<PathBuf>,
    pub context: Option<String>,
}

type Value<'t> = Spanned<DeValue<'t>>;
/// What is wrong, and where.
type TomlFault = (Range<usize>, String);

impl RepositoryFile {
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        let file = folder.join(FILE_NAME);
        let error = |text: &str, at, message| InputError {
            label: label_from_here(&file),
            position: Position::of(text, at),
            message,
            is_foreign: false,
        };
        let (_, text) = Encoding::decode(read_file(&file)?)
            .map_err(|(fault, text)| error(&text, fault.offset, fault.message))?;
        Ok(Self::parse(&text, folder)
            .map_err(|(span, message)| error(&text, span.start, message))?)
    }

    fn parse(text: &str, folder: &Path) -> Result<Self, TomlFault> {
        let table = DeTable::parse(text)
            .map_err(|error| (error.span().unwrap_or_default(), error.message().to_owned()))?;
        let table = table.get_ref();
        let mut exclude = GitignoreBuilder::new("");
        for pattern in table.get("exclude").map_or(Ok(Vec::new()), strings)? {
            let line = pattern.get_ref().trim_start_matches("./");
            exclude.add_line(None, line).map_err(|error| (pattern.span(), error.to_string()))?;
        }
        let packages = match table.get("package").map(|list| (list.span(), list.get_ref())) {
            None => Vec::new(),
            Some((_, DeValue::Array(list))) => {
                list.iter().map(|entry| listed(entry, folder)).collect::<Result<_, _>>()?
            }
            Some((span, _)) => return Err((span, "write each package under [[package]]".into())),
        };
        let exclude = exclude.build().map_err(|error| (0..0, error.to_string()))?;
        if let Some(context) = table.get("context") {
            return Err((context.span(), "a context belongs under a [[package]]".into()));
        }
        Ok(Self { keys: keys(table, &["exclude", "package"])?, exclude, packages })
    }
}

/// The folder and the values files of each package, as far as they can be told with no look at the disk.
pub fn listed_paths(text: &str) -> Vec<(RelPath, Vec<String>)> {
    let Ok(table) = DeTable::parse(text) else { return Vec::new() };
    let packages = table.get_ref().get("package").and_then(|list| list.get_ref().as_array());
    let paths = packages.into_iter().flatten().filter_map(|entry| {
        let table = entry.get_ref().as_table()?;
        let values = table.get("values").and_then(|list| strings(list).ok()).unwrap_or_default();
        let values = values.into_iter().map(|name| name.into_inner().to_owned()).collect();
        Some((RelPath::new(table.get("path")?.get_ref().as_str()?)?, values))
    });
    paths.collect()
}

fn listed(entry: &Value<'_>, folder: &Path) -> Result<Listed, TomlFault> {
    let lacks_path =
        || (entry.span(), "a package needs a path, as in path = \"policy\"".to_owned());
    let table = entry.get_ref().as_table().ok_or_else(lacks_path)?;
    let keys = keys(table, &["path", "context", "values"])?;
    let written = table.get("path").ok_or_else(lacks_path)?;
    let path = written.get_ref().as_str().and_then(RelPath::new);
    let path = path.filter(|path| folder.join(path.as_str()).is_dir()).ok_or_else(|| {
        (written.span(), format!("the path must name a folder at or below that of {FILE_NAME}"))
    })?;
    let find = |name: Spanned<&str>| {
        let places = [folder.join(path.as_str()), folder.to_owned()];
        let mut files = places.into_iter().map(|place| place.join(name.get_ref()));
        files.find(|file| file.is_file()).ok_or_else(|| {
            (name.span(), format!("there is no such file in the package, or beside {FILE_NAME}"))
        })
    };
    let values = table.get("values").map_or(Ok(Vec::new()), strings)?;
    let values = values.into_iter().map(find).collect::<Result<_, _>>()?;
    Ok(Listed { values, path, keys, context: table.get("context").map(context).transpose()? })
}

/// An empty one would stand for whichever context is current.
fn context(written: &Value<'_>) -> Result<String, TomlFault> {
    let name = written.get_ref().as_str().filter(|name| !name.trim().is_empty());
    let help =
        "the context must be one name from the kubeconfig; list a package once for each cluster";
    name.map(str::to_owned).ok_or_else(|| (written.span(), help.to_owned()))
}

/// The configuration keys of a table that may also hold the `own` ones.
fn keys(table: &DeTable<'_>, own: &[&str]) -> Result<Vec<(Key, String)>, TomlFault> {
    let mut config = Config::default();
    for (name, value) in table.iter().filter(|(name, _)| !own.contains(&&**name.get_ref())) {
        let key: Key = name.get_ref().parse().map_err(|_| {
            let accepted = format!("{}, {}", own.join(", "), choices::<Key>(", "));
            (name.span(), format!("unknown key {:?}; the keys are {accepted}", name.get_ref()))
        })?;
        let text = match value.get_ref() {
            DeValue::String(text) => text.to_string(),
            DeValue::Boolean(flag) => flag.to_string(),
            DeValue::Float(number) if key == Key::GatekeeperVersion => number.as_str().to_owned(),
            DeValue::Array(_) if key.is_list() => {
                strings(value)?.into_iter().map(Spanned::into_inner).collect::<Vec<_>>().join(",")
            }
            _ => return Err((value.span(), format!("{key} takes {}", key.values()))),
        };
        config.set(key, &text).map_err(|message| (value.span(), message))?;
    }
    // On the command line, the command decides between fixing and checking.
    config.given.retain(|(key, _)| *key != Key::Mode);
    Ok(config.given)
}

fn strings<'v>(list: &'v Value<'_>) -> Result<Vec<Spanned<&'v str>>, TomlFault> {
    let fault = |value: &Value<'_>| (value.span(), "this must be a list of strings".to_owned());
    let items = list.get_ref().as_array().ok_or_else(|| fault(list))?.iter();
    let string = |item: &'v Value<'_>| {
        item.get_ref()
            .as_str()
            .map(|text| Spanned::new(item.span(), text))
            .ok_or_else(|| fault(item))
    };
    items.map(string).collect()
}
