//! A temporary copy of an overlay in which gatefold is the only plugin.
//!
//! Each kustomization is written anew from what was read of it, and names only folders of the copy.
//! So kustomize cannot find a plugin that was not seen here, however the original spells it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use path_clean::PathClean;
use serde_json::{Map, Value};
use tempfile::TempDir;

use super::BuildFailure;
use super::plugin::{self, Plugin};
use crate::config::{Key, Stage};
use crate::krm::Source;
use crate::krm::kustomization::{self, FILE_NAMES};
use crate::workspace::read::{label_from_here, read_file};

const MAX_NESTING: usize = 100;

pub type Keys = Vec<(Key, String)>;
/// Builds a remote base.
type Fetch<'f> = &'f dyn Fn(&str) -> Result<Vec<u8>, BuildFailure>;

pub struct Mirror {
    /// It stands for the root of the file system, so that relative paths stay as they are.
    folder: TempDir,
    /// The copy of the overlay's folder.
    pub overlay: PathBuf,
    /// The keys of each run of gatefold, the outermost last.
    steps: Vec<Keys>,
}

impl Mirror {
    pub fn of(overlay: &Path, takes_in_pre: bool, fetch: Fetch<'_>) -> Result<Self, BuildFailure> {
        let mut folder = tempfile::Builder::new();
        // A generator's files may be secrets.
        #[cfg(unix)]
        folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let (folder, real) = (folder.tempdir()?, fs::canonicalize(overlay)?);
        let mut copier = Copier {
            root: folder.path(),
            whole_at: takes_in_pre.then_some(real.as_path()),
            fetch,
            kustomizations: BTreeMap::new(),
            steps: Vec::new(),
            remotes: 0,
        };
        copier.kustomization(&real, 0)?;
        if copier.steps.is_empty() {
            return Err(BuildFailure::Plugin("a plugin".to_owned()));
        }
        // Last, so that no file that was copied as data takes the place of one.
        for (home, fields) in &copier.kustomizations {
            let place = copier.place_of(home);
            fs::create_dir_all(&place)?;
            for stray in FILE_NAMES.map(|name| place.join(name)).iter().filter(|it| it.is_file()) {
                fs::remove_file(stray)?;
            }
            fs::write(place.join(FILE_NAMES[0]), Value::Object(fields.clone()).to_string())?;
        }
        let (overlay, steps) = (copier.place_of(&real), copier.steps);
        Ok(Self { folder, overlay, steps })
    }

    /// The keys that hold for the output. If all of it is one stage, it is not to be split.
    pub fn keys(&self) -> Keys {
        let stage = |keys: &Keys| keys.iter().find(|(key, _)| *key == Key::Stage).cloned();
        let mut keys = self.steps.last().cloned().unwrap_or_default();
        let is_one_stage =
            stage(&keys).is_some() && self.steps.iter().all(|step| stage(step) == stage(&keys));
        keys.retain(|(key, _)| ![Key::Mode, Key::Stage].contains(key));
        keys.extend(is_one_stage.then(|| (Key::Split, "false".to_owned())));
        keys
    }

    pub fn with_real_paths(&self, message: &str) -> String {
        message.replace(&*self.folder.path().to_string_lossy(), "")
    }
}

struct Copier<'c> {
    root: &'c Path,
    /// The folder whose step is to keep `pre` beside `post`.
    whole_at: Option<&'c Path>,
    fetch: Fetch<'c>,
    /// By the real path of their folder.
    kustomizations: BTreeMap<PathBuf, Map<String, Value>>,
    steps: Vec<Keys>,
    remotes: usize,
}

impl Copier<'_> {
    fn place_of(&self, real: &Path) -> PathBuf {
        let names = real.components().filter(|part| matches!(part, Component::Normal(_)));
        self.root.join(names.collect::<PathBuf>())
    }

    fn kustomization(&mut self, home: &Path, depth: usize) -> Result<(), BuildFailure> {
        if self.kustomizations.contains_key(home) {
            return Ok(());
        }
        // Noted first, so that a cycle ends here, for kustomize to report.
        self.kustomizations.insert(home.to_owned(), Map::new());
        let mut fields = fields_in(home, depth)?;
        let mut lists: Vec<_> = fields.iter_mut().collect();
        // The steps of its bases run before its own.
        lists.sort_by_key(|(key, _)| is_one_of(key, &kustomization::PLUGIN_LISTS));
        for (key, value) in lists {
            if is_one_of(key, &["resources", "bases", "components"]) {
                let entries = texts(value, home)?;
                let copied = entries.iter().map(|entry| self.entry(home, key, entry, depth));
                *value = copied.collect::<Result<_, _>>()?;
            } else if is_one_of(key, &kustomization::PLUGIN_LISTS) {
                *value = self.plugins(home, &texts(value, home)?)?;
            } else if is_one_of(key, &["helmCharts", "helmChartInflationGenerator"]) {
                let file = label_from_here(home);
                return Err(BuildFailure::Plugin(format!("Helm for the {key} of {file}")));
            } else {
                self.files_named_by(home, value)?;
            }
        }
        self.kustomizations.insert(home.to_owned(), fields);
        Ok(())
    }

    /// Copies a resource or a component, and returns a path to it that cannot pass for an address.
    fn entry(
        &mut self,
        home: &Path,
        list: &str,
        entry: &str,
        depth: usize,
    ) -> Result<String, BuildFailure> {
        let folder = fs::canonicalize(home.join(entry)).ok().filter(|real| real.is_dir());
        if let Some(folder) = folder.filter(|_| Path::new(entry).is_relative()) {
            self.kustomization(&folder, depth + 1)?;
            return Ok(path_between(home, &folder));
        }
        if let Some(file) = self.file(home, entry)? {
            return Ok(path_between(home, &file));
        }
        if !kustomization::is_remote(entry) {
            return Err(invalid(home, &format!("{entry:?} is no folder, and no file below it")));
        } else if is_one_of(list, &["components"]) {
            return Err(BuildFailure::Plugin(format!("{entry}, which may hold a plugin")));
        }
        self.remotes += 1;
        let file = home.join(format!(".gatefold-remote-{}.yaml", self.remotes));
        fs::create_dir_all(self.place_of(home))?;
        fs::write(self.place_of(&file), (self.fetch)(entry)?)?;
        Ok(path_between(home, &file))
    }

    /// Copies the file that `name` leads to, if it is one that kustomize may read from `home`.
    fn file(&self, home: &Path, name: &str) -> Result<Option<PathBuf>, BuildFailure> {
        let Some(file) = file_below(home, name) else { return Ok(None) };
        let place = self.place_of(&file);
        fs::create_dir_all(place.parent().unwrap_or(self.root))?;
        fs::write(place, fs::read(&file)?)?;
        Ok(Some(file))
    }

    /// Any text may be a path, and a generator's may be written as `key=path`.
    fn files_named_by(&self, home: &Path, value: &Value) -> Result<(), BuildFailure> {
        match value {
            Value::String(text) => {
                let mut names =
                    text.split_once('=').map(|(_, path)| path).into_iter().chain([&**text]);
                names.try_for_each(|name| self.file(home, name).map(drop))
            }
            Value::Array(items) => items.iter().try_for_each(|it| self.files_named_by(home, it)),
            Value::Object(map) => map.values().try_for_each(|it| self.files_named_by(home, it)),
            _ => Ok(()),
        }
    }

    /// The configurations that `entries` hold or name, each as text.
    fn plugins(&mut self, home: &Path, entries: &[String]) -> Result<Value, BuildFailure> {
        let (mut inline, mut in_files) = (Vec::new(), Vec::new());
        for entry in entries {
            let source = Source::parse(label_from_here(home), None, entry.clone().into_bytes());
            match source.ok().filter(|it| it.tree.documents().any(|found| found.root().is_map())) {
                Some(source) => inline.extend(Plugin::all_in(&source)?),
                None => in_files.extend(plugins_at(home, entry, 0)?),
            }
        }
        let mut texts = Vec::new();
        // In the order in which kustomize runs them.
        for plugin in inline.into_iter().chain(in_files) {
            let configuration = match plugin {
                Plugin::Builtin(configuration) => {
                    self.files_named_by(home, &configuration)?;
                    configuration
                }
                Plugin::Own(keys) => self.own_step(home, keys)?,
            };
            texts.push(configuration.to_string());
        }
        Ok(texts.into())
    }

    fn own_step(&mut self, home: &Path, mut keys: Keys) -> Result<Value, BuildFailure> {
        if self.whole_at == Some(home) && keys.contains(&(Key::Stage, Stage::Post.to_string())) {
            keys.retain(|(key, _)| ![Key::Stage, Key::Split].contains(key));
            keys.push((Key::Split, "false".to_owned()));
        }
        let configuration = plugin::own_configuration(self.steps.len(), &keys);
        self.steps.push(keys);
        configuration
    }
}

/// kustomize takes a key in any case.
fn is_one_of(key: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(key))
}

fn invalid(home: &Path, problem: &str) -> BuildFailure {
    BuildFailure::Invalid(format!("in the kustomization of {}, {problem}", label_from_here(home)))
}

fn parsed(file: &Path) -> Result<Source, BuildFailure> {
    let source = || anyhow::Ok(Source::parse(label_from_here(file), None, read_file(file)?)?);
    source().map_err(|error| BuildFailure::Invalid(format!("{error:#}")))
}

/// The fields of the kustomization in `home`.
fn fields_in(home: &Path, depth: usize) -> Result<Map<String, Value>, BuildFailure> {
    let files: Vec<_> =
        FILE_NAMES.iter().map(|name| home.join(name)).filter(|it| it.is_file()).collect();
    let [file] = &files[..] else {
        let problem = format!("{} must hold one kustomization", label_from_here(home));
        return Err(BuildFailure::Invalid(problem));
    };
    let source = parsed(file)?;
    let mut roots = source.tree.documents().map(|document| document.root());
    match roots.find(|root| !root.is_null()).map(|root| root.to_json()) {
        _ if depth > MAX_NESTING => Err(invalid(home, "folders are nested too deep")),
        // kustomize also takes some other letters for those of a key.
        Some(Value::Object(fields)) if fields.keys().all(|key| key.is_ascii()) => Ok(fields),
        _ => Err(invalid(home, "the fields are not those of a kustomization")),
    }
}

fn texts(list: &Value, home: &Path) -> Result<Vec<String>, BuildFailure> {
    let texts = serde_json::from_value::<Option<Vec<String>>>(list.clone());
    texts.map(Option::unwrap_or_default).map_err(|_| invalid(home, "a list holds more than paths"))
}

/// Neither by `..` nor by a link does kustomize read a file outside the kustomization's folder.
fn file_below(home: &Path, name: &str) -> Option<PathBuf> {
    let file = home.join(name).clean();
    let real = fs::canonicalize(&file).ok()?;
    (file.starts_with(home) && real.starts_with(home) && real.is_file()).then_some(file)
}

fn path_between(from: &Path, to: &Path) -> String {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let path: PathBuf = up.chain(to.components().skip(shared)).collect();
    format!("./{}", path.display())
}

/// The plugins in a file, or in all that a folder's kustomization lists.
fn plugins_at(home: &Path, entry: &str, depth: usize) -> Result<Vec<Plugin>, BuildFailure> {
    if let Some(file) = file_below(home, entry) {
        return Plugin::all_in(&parsed(&file)?);
    }
    let unseen = || BuildFailure::Plugin(format!("the plugins that {entry} builds to"));
    let folder = match fs::canonicalize(home.join(entry)) {
        Ok(folder) if folder.is_dir() => folder,
        _ if kustomization::is_remote(entry) => return Err(unseen()),
        _ => return Err(invalid(home, &format!("{entry:?} is no folder, and no file below it"))),
    };
    let mut plugins = Vec::new();
    for (key, value) in fields_in(&folder, depth)? {
        if kustomization::is_transform(&key) {
            return Err(unseen());
        } else if is_one_of(&key, &["resources", "bases"]) {
            for entry in texts(&value, &folder)? {
                plugins.extend(plugins_at(&folder, &entry, depth + 1)?);
            }
        }
    }
    Ok(plugins)
}
