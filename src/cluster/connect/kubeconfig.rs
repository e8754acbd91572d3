//! Reads and merges kubeconfigs. Only the entries in use are held to their shape.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context as _, anyhow, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::secrets;
use crate::yaml::{Encoding, Position, Tree};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Context {
    pub cluster: String,
    pub user: String,
    pub namespace: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Cluster {
    pub server: String,
    pub tls_server_name: Option<String>,
    pub insecure_skip_tls_verify: bool,
    pub certificate_authority: Option<PathBuf>,
    pub certificate_authority_data: Option<String>,
    pub proxy_url: Option<String>,
    pub disable_compression: bool,
    pub extensions: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct User {
    pub client_certificate: Option<PathBuf>,
    pub client_certificate_data: Option<String>,
    pub client_key: Option<PathBuf>,
    pub client_key_data: Option<String>,
    pub token: Option<String>,
    #[serde(rename = "tokenFile")]
    pub token_file: Option<PathBuf>,
    pub username: Option<String>,
    pub password: Option<String>,
    #[serde(rename = "as")]
    pub as_user: Option<String>,
    pub as_uid: Option<String>,
    pub as_groups: Vec<String>,
    pub as_user_extra: BTreeMap<String, Vec<String>>,
    pub auth_provider: Option<AuthProvider>,
    pub exec: Option<Exec>,
}

impl User {
    pub fn without_credentials(self) -> Self {
        let Self { as_user, as_uid, as_groups, as_user_extra, .. } = self;
        Self { as_user, as_uid, as_groups, as_user_extra, ..Self::default() }
    }

    fn learn_credentials(&self) {
        let credentials = [&self.token, &self.password, &self.client_key_data];
        credentials.into_iter().flatten().for_each(|each| secrets::learn_credential(each));
        let settings = self.auth_provider.iter().flat_map(|provider| &provider.config);
        settings.for_each(|(key, value)| secrets::learn_setting(key, value));
        let Some(exec) = &self.exec else { return };
        exec.env.iter().for_each(|set| secrets::learn_setting(&set.name, &set.value));
        let mut flag = "";
        for word in exec.args.iter().flatten() {
            match word.split_once('=') {
                Some((key, value)) if word.starts_with('-') => secrets::learn_setting(key, value),
                None if word.starts_with('-') => {}
                _ => secrets::learn_setting(flag, word),
            }
            flag = if word.starts_with('-') && !word.contains('=') { word } else { "" };
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AuthProvider {
    pub name: String,
    pub config: BTreeMap<String, String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exec {
    pub api_version: String,
    pub command: PathBuf,
    pub args: Vec<Option<String>>,
    pub env: Vec<Variable>,
    pub install_hint: Option<String>,
    pub provide_cluster_info: bool,
    pub interactive_mode: Option<InteractiveMode>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum InteractiveMode {
    Never,
    IfAvailable,
    Always,
}

/// A context, a cluster or a user, and the file that it stands in.
struct Entry {
    fields: Value,
    file: PathBuf,
}

#[derive(Default)]
pub struct Kubeconfig {
    pub current_context: Option<String>,
    /// By `context`, `cluster` or `user`, and name.
    entries: BTreeMap<(&'static str, String), Entry>,
}

impl Kubeconfig {
    /// A file that is asked for must exist. Of those in `KUBECONFIG`, the missing ones are passed
    /// over, and the first to define a name counts.
    pub fn merged(file: Option<&PathBuf>) -> anyhow::Result<Self> {
        let mut files: Vec<_> = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
            Some(list) => env::split_paths(&list).collect(),
            None => env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        files.retain(|file| file.exists());
        let mut merged = Self::default();
        for file in file.map_or(&files[..], std::slice::from_ref) {
            merged.add(file).with_context(|| format!("cannot read {}", file.display()))?;
        }
        Ok(merged)
    }

    fn add(&mut self, file: &Path) -> anyhow::Result<()> {
        let parsed = Encoding::decode(fs::read(file)?);
        let tree = parsed.and_then(|(_, text)| Tree::parse_with_repeated_keys(text)).map_err(
            |(error, text)| {
                let Position { line, column } = Position::of(&text, error.offset);
                anyhow!("line {line}, column {column}: {error}")
            },
        )?;
        let mut root =
            tree.documents().next().map(|first| first.root().to_json()).unwrap_or_default();
        if !root.is_object() && !root.is_null() {
            bail!("it is no kubeconfig");
        }
        drop_unset(&mut root);
        let current = root["current-context"].as_str().map(str::to_owned);
        self.current_context = self.current_context.take().or(current);
        let mut own = BTreeMap::new();
        for section in ["context", "cluster", "user"] {
            for entry in root[format!("{section}s")].as_array().into_iter().flatten() {
                let name = entry["name"].as_str().unwrap_or_default().to_owned();
                let entry =
                    Entry { fields: entry[section].clone(), file: std::path::absolute(file)? };
                if own.insert((section, name.clone()), entry).is_some() {
                    bail!("it defines the {section} {name:?} twice");
                }
            }
        }
        own.append(&mut self.entries);
        self.entries = own;
        Ok(())
    }

    /// The entry, and the folder that its paths start from.
    fn entry<T: DeserializeOwned + Default>(
        &self,
        section: &'static str,
        name: &str,
    ) -> anyhow::Result<Option<(T, &Path)>> {
        let Some(Entry { fields, file }) = self.entries.get(&(section, name.to_owned())) else {
            return Ok(None);
        };
        // Serde's own words would quote the value.
        let entry = Option::<T>::deserialize(fields).map_err(|_| {
            let is_wrong = |(key, value): &(&String, &Value)| {
                T::deserialize(&Value::from_iter([(*key, (*value).clone())])).is_err()
            };
            let wrong = fields.as_object().into_iter().flatten().find(is_wrong);
            let key = wrong.map_or(section, |(key, _)| key);
            anyhow!("in {}, the {section} {name:?} has a value of the wrong type or spelling under `{key}`", file.display())
        })?;
        Ok(Some((entry.unwrap_or_default(), file.parent().unwrap_or(file))))
    }

    pub fn context(&self, name: &str) -> anyhow::Result<Context> {
        let found = self.entry("context", name)?;
        Ok(found.with_context(|| format!("the kubeconfig has no context {name:?}"))?.0)
    }

    pub fn cluster(&self, name: &str) -> anyhow::Result<Cluster> {
        let found = self.entry::<Cluster>("cluster", name)?;
        let (mut cluster, folder) =
            found.with_context(|| format!("the kubeconfig has no cluster {name:?}"))?;
        cluster.certificate_authority = cluster.certificate_authority.map(|file| folder.join(file));
        Ok(cluster)
    }

    /// One that is not there has no credentials.
    pub fn user(&self, name: &str) -> anyhow::Result<User> {
        let Some((mut user, folder)) = self.entry::<User>("user", name)? else {
            return Ok(User::default());
        };
        let command = user.exec.iter_mut().map(|exec| &mut exec.command);
        let files = [&mut user.client_certificate, &mut user.client_key, &mut user.token_file];
        // A command with no folder is looked for on the PATH.
        for file in
            files.into_iter().flatten().chain(command.filter(|name| name.iter().count() > 1))
        {
            *file = folder.join(&file).components().collect();
        }
        user.learn_credentials();
        Ok(user)
    }
}

/// A field that is null or the empty string is not set.
pub fn drop_unset(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null() && *field != "");
            // An extension belongs to another program, and is passed on as it is.
            let own = fields.iter_mut().filter(|(key, _)| *key != "extension");
            own.for_each(|(_, field)| drop_unset(field));
        }
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        _ => {}
    }
}

/// What the field `key` names, or the field `key-data` holds.
pub fn content(
    key: &str,
    file: Option<&PathBuf>,
    data: Option<&String>,
) -> anyhow::Result<Option<Vec<u8>>> {
    match (file, data) {
        (Some(_), Some(_)) => bail!("the kubeconfig gives both {key} and {key}-data; remove one"),
        (Some(file), None) => fs::read(file)
            .map(Some)
            .with_context(|| format!("cannot read the {key} {}", file.display())),
        (None, Some(data)) => {
            let bytes = BASE64_STANDARD.decode(data.split_whitespace().collect::<String>());
            bytes
                .ok()
                .map(Some)
                .with_context(|| format!("the kubeconfig's {key}-data is not base 64"))
        }
        (None, None) => Ok(None),
    }
}
