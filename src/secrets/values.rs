//! The forms in which a value may turn up in a message, and which of them are worth looking for.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::known::{Known, LONGEST_WORD, is_base64};
use crate::yaml::Node;

/// Each scalar in `node` as it is written, as Kubernetes reads it, and decoded if it is base 64.
pub fn values_in(node: Node<'_>) -> Vec<String> {
    let Some(text) = node.text() else {
        // Braces that lack their quotes make a value into keys.
        let entries = node.entries().into_iter().flat_map(|(key, value)| [key, value]);
        return node.items().chain(entries).flat_map(values_in).collect();
    };
    if node.is_empty() {
        return Vec::new();
    }
    let typed = node.as_str().is_none().then(|| node.to_json().to_string());
    [Some(text.to_owned()), typed, decoded(text)].into_iter().flatten().collect()
}

pub fn decoded(text: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(text.trim().replace('\n', "")).ok()?;
    String::from_utf8(bytes).ok()
}

/// `value` as it is, and as JSON, Go and YAML quote it.
pub fn spellings(value: &str) -> Vec<String> {
    let mut all = vec![value.to_owned()];
    if value.contains(|c: char| c.is_control() || "\"'\\<>& ".contains(c)) {
        let escaped = |text: &str| {
            let quoted = Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let json = escaped(value);
        let go = json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
        let one_line = value.split_whitespace().collect::<Vec<_>>().join(" ");
        all.extend([escaped(&json), escaped(&go), json, go, one_line, value.replace('\'', "''")]);
        all.sort();
        all.dedup();
    }
    all
}

/// Whether text could hold it by chance: it is short, or a plain word.
pub fn is_ordinary(value: &str) -> bool {
    let is_word = value.len() < 12
        && value.starts_with(|c: char| c.is_ascii_alphabetic())
        && value.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    is_word || value.chars().take(6).count() < 6 || !value.contains(char::is_alphanumeric)
}

/// Whether a setting of this name is likely to be a credential.
pub fn is_sensitive(key: &str) -> bool {
    let key = key.to_lowercase();
    ["pass", "pw", "secret", "token", "key", "cred", "auth", "pin", "private"]
        .iter()
        .any(|sign| key.contains(sign))
}

/// Whether it looks generated, unlike the words of a configuration file.
fn is_random(word: &str) -> bool {
    let count = |is_it: fn(&u8) -> bool| word.bytes().filter(is_it).count();
    let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
    word.len() >= 8 && (digits > 2 || (capitals * 3 >= word.len() && capitals < word.len()))
}

fn password_in(url: &str) -> Option<&str> {
    Some(url.split_once("://")?.1.rsplit_once('@')?.0.split_once(':')?.1)
}

pub fn unquoted(text: &str) -> &str {
    text.trim().trim_end_matches([',', ';']).trim_matches(['"', '\''])
}

impl Known {
    /// Learns a value, its base 64, and those parts of it that a message might quote alone.
    pub fn learn(&mut self, value: &str) {
        // Most of what Secrets hold is keys and certificates, whose lines no format escapes.
        if value.starts_with("-----BEGIN ")
            && value.trim_end().ends_with("-----")
            && value.lines().nth(2).is_some()
        {
            let lines = value.lines().filter(|line| !line.starts_with("-----"));
            return lines.for_each(|line| self.add(line.trim(), 0));
        }
        self.learn_whole(value);
        if value.len() <= LONGEST_WORD && !is_ordinary(value.trim()) {
            self.add(BASE64_STANDARD.encode(value).trim_end_matches('='), 0);
        }
        if !value.bytes().all(is_base64) {
            match serde_json::from_str(value) {
                Ok(json @ (Value::Object(_) | Value::Array(_))) => self.learn_json("", &json),
                _ => value.lines().for_each(|line| self.learn_line(line.trim())),
            }
        }
    }

    fn learn_whole(&mut self, value: &str) {
        let value = value.trim();
        if !is_ordinary(value) {
            spellings(value).iter().for_each(|spelling| self.add(spelling, 0));
        } else if !value.is_empty() {
            self.ordinary.insert(value.to_owned());
        }
    }

    fn learn_json(&mut self, key: &str, json: &Value) {
        match json {
            Value::Object(fields) => fields.iter().for_each(|(key, one)| self.learn_json(key, one)),
            Value::Array(items) => items.iter().for_each(|item| self.learn_json(key, item)),
            Value::String(text) => self.learn_setting(key, text),
            _ => {}
        }
    }

    /// A line of a file: a setting, or else a part of a key or a list.
    fn learn_line(&mut self, line: &str) {
        match line.trim_end_matches('=').find([':', '=']) {
            Some(at) if !line[at..].starts_with("://") => {
                self.learn_setting(&line[..at], unquoted(&line[at + 1..]));
            }
            Some(_) => self.learn_setting("", line),
            None if is_ordinary(line) => {}
            None if line.bytes().all(is_base64) => self.add(line, 0),
            None => {
                self.learn_whole(line);
                self.learn_setting("", line);
            }
        }
    }

    pub fn learn_setting(&mut self, key: &str, value: &str) {
        if is_sensitive(key) {
            self.learn_whole(value);
            value.lines().filter(|line| !is_ordinary(line)).for_each(|line| self.add(line, 0));
        }
        self.learn_whole(password_in(value).unwrap_or_default());
        let words = value.split(|c: char| !c.is_ascii_alphanumeric());
        words.filter(|word| is_random(word)).for_each(|word| self.add(word, 0));
    }
}
