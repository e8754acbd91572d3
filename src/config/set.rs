//! Turns the text of each key into its value.

use std::fmt::Display;
use std::str::FromStr;

use strum::IntoEnumIterator;

use super::key::choices;
use super::{
    Config, EVERY_TEMPLATE, FailOn, FluxSourceKind, GroupResource, Key, KindPattern, Stage,
};
use crate::finding::RuleId;
use crate::krm::RelPath;
use crate::yaml::Scalar;

impl Config {
    /// Sets `key` from text, in which a list is comma-separated.
    pub fn set(&mut self, key: Key, text: &str) -> Result<(), String> {
        self.set_value(key, text.trim()).map_err(|wanted| format!("{key} {wanted}"))?;
        self.given.retain(|(earlier, _)| *earlier != key);
        self.given.push((key, text.trim().to_owned()));
        Ok(())
    }

    /// Takes each of `defaults` that has not been set. Of two for one key, the later counts.
    pub fn fall_back_on(&mut self, defaults: &[(Key, String)]) -> Result<(), String> {
        for (key, text) in defaults.iter().rev() {
            if !self.is_given(*key) {
                self.set(*key, text)?;
            }
        }
        Ok(())
    }

    fn set_value(&mut self, key: Key, text: &str) -> Result<(), String> {
        match key {
            Key::Mode => self.mode = choice(text)?,
            Key::Applier => self.applier = choice(text)?,
            Key::Split => self.split = Some(boolean(text)?),
            Key::Stage if text.is_empty() => self.stage = None,
            Key::Stage => {
                let refused = || refusal(text, &format!("one of {}", Stage::names(", ")));
                self.stage = Some(Stage::named(text).ok_or_else(refused)?);
            }
            Key::Inventory => self.inventory = choice(text)?,
            Key::EmitCrds => self.emit_crds = boolean(text)?,
            Key::Webhooks => self.webhooks = Some(choice(text)?),
            Key::WebhookResources => self.webhook_resources = list(text, group_resource)?,
            Key::ExemptNamespaces => self.exempt_namespaces = Some(list(text, namespace)?),
            Key::Normalize => self.normalize = Some(boolean(text)?),
            Key::SchemaDefaults => self.schema_defaults = boolean(text)?,
            Key::ExternalTemplates => self.external_templates = list(text, kind_or_all)?,
            Key::ForbidKinds => self.forbid_kinds = list(text, kind_pattern)?,
            Key::Ignore => self.ignore = list(text, choice)?,
            Key::FailOn => self.fail_on = list(text, fail_on)?,
            Key::GatekeeperNamespace => self.gatekeeper_namespace = Some(namespace(text)?),
            Key::GatekeeperVersion => {
                let refused = |()| refusal(text, "a version of Gatekeeper, such as 3.21");
                self.gatekeeper_version = Some(text.parse().map_err(refused)?);
            }
            Key::FluxSource => self.flux_source = Some(flux_source(text)?),
            Key::FluxPath => {
                let path = RelPath::new(text).filter(|_| !text.is_empty());
                self.flux_path =
                    Some(path.ok_or_else(|| {
                        refusal(text, "a path inside the source, such as ./policy")
                    })?);
            }
            Key::FluxMove => self.flux_move = Some(choice(text)?),
            Key::FluxNamespace => self.flux_namespace = Some(namespace(text)?),
        }
        Ok(())
    }
}

fn refusal(text: &str, wanted: &str) -> String {
    format!("cannot be {text:?}; it takes {wanted}")
}

fn choice<T: FromStr + IntoEnumIterator + Display>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| refusal(text, &format!("one of {}", choices::<T>(", "))))
}

fn fail_on(text: &str) -> Result<FailOn, String> {
    let rules = || refusal(text, &format!("warnings, or one of {}", choices::<RuleId>(", ")));
    match text {
        "warnings" => Ok(FailOn::Warnings),
        _ => text.parse().map(FailOn::Rule).map_err(|_| rules()),
    }
}

fn boolean(text: &str) -> Result<bool, String> {
    match Scalar::from_plain(text) {
        Scalar::Bool(value) => Ok(value),
        _ => Err(refusal(text, "true or false")),
    }
}

fn list<T>(text: &str, item: fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
    text.split(',').map(str::trim).filter(|text| !text.is_empty()).map(item).collect()
}

fn is_label(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=63).contains(&text.len()) && text.chars().all(is_allowed) && text.trim_matches('-') == text
}

fn is_domain(text: &str) -> bool {
    text.split('.').all(is_label)
}

fn namespace(text: &str) -> Result<String, String> {
    is_label(text).then(|| text.to_owned()).ok_or_else(|| refusal(text, "a namespace's exact name"))
}

fn kind_or_all(text: &str) -> Result<String, String> {
    (text == EVERY_TEMPLATE || is_label(&text.to_lowercase()))
        .then(|| text.to_owned())
        .ok_or_else(|| refusal(text, "kinds, such as K8sRequiredLabels, or *"))
}

fn kind_pattern(text: &str) -> Result<KindPattern, String> {
    let (kind, group) =
        text.split_once('.').map_or((text, None), |(kind, group)| (kind, Some(group)));
    // A lower-case name would match nothing, and so forbid nothing.
    if !kind.starts_with(char::is_uppercase)
        || !is_label(&kind.to_lowercase())
        || !group.is_none_or(is_domain)
    {
        return Err(refusal(text, "Kind or Kind.group, such as Ingress.networking.k8s.io"));
    }
    Ok(KindPattern { kind: kind.to_owned(), group: group.map(str::to_owned) })
}

fn group_resource(text: &str) -> Result<GroupResource, String> {
    if !is_domain(text) {
        return Err(refusal(text, "plural.group, such as certificates.cert-manager.io"));
    }
    let (resource, group) = text.split_once('.').unwrap_or((text, ""));
    Ok(GroupResource { group: group.to_owned(), resource: resource.to_owned() })
}

fn flux_source(text: &str) -> Result<(FluxSourceKind, String), String> {
    let parts = text.split_once('/').filter(|(_, name)| is_domain(name));
    let source = parts.and_then(|(kind, name)| Some((kind.parse().ok()?, name.to_owned())));
    source.ok_or_else(|| {
        refusal(text, &format!("Kind/name, the kind one of {}", choices::<FluxSourceKind>(", ")))
    })
}
