//! One way to read an object, whether it is written in a file or came from a cluster as JSON.

use serde_json::Value;

use super::Node;

pub trait View<'a>: Copy {
    fn get(self, key: &str) -> Option<Self>;

    /// None unless this is a list.
    fn items(self) -> impl Iterator<Item = Self>;

    /// None unless this is a mapping.
    fn fields(self) -> impl Iterator<Item = (&'a str, Self)>;

    fn as_str(self) -> Option<&'a str>;

    /// Like [`Self::as_str`], but a file also has the text of a number or a boolean, which the
    /// schema's rules report.
    fn spelling(self) -> Option<&'a str>;

    fn is_null(self) -> bool;

    fn to_json(self) -> Value;

    fn dig(self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self, |value, key| value.get(key))
    }

    fn text_at(self, keys: &[&str]) -> Option<&'a str> {
        self.dig(keys)?.spelling()
    }

    fn items_at(self, keys: &[&str]) -> impl Iterator<Item = Self> {
        self.dig(keys).into_iter().flat_map(Self::items)
    }

    /// The API server reads a null in a list of strings as the empty string.
    fn texts_at(self, keys: &[&str]) -> Vec<&'a str> {
        let text = |item: Self| item.spelling().or_else(|| item.is_null().then_some(""));
        self.items_at(keys).filter_map(text).collect()
    }
}

impl<'a> View<'a> for Node<'a> {
    fn get(self, key: &str) -> Option<Self> {
        Node::get(self, key)
    }

    fn items(self) -> impl Iterator<Item = Self> {
        Node::items(self)
    }

    fn fields(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.entries().into_iter().filter_map(|(key, value)| Some((key.text()?, value)))
    }

    fn as_str(self) -> Option<&'a str> {
        Node::as_str(self)
    }

    fn spelling(self) -> Option<&'a str> {
        self.text().filter(|_| !Node::is_null(self))
    }

    fn is_null(self) -> bool {
        Node::is_null(self)
    }

    fn to_json(self) -> Value {
        Node::to_json(self)
    }
}

impl<'a> View<'a> for &'a Value {
    fn get(self, key: &str) -> Option<Self> {
        Value::get(self, key)
    }

    fn items(self) -> impl Iterator<Item = Self> {
        self.as_array().into_iter().flatten()
    }

    fn fields(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    fn as_str(self) -> Option<&'a str> {
        Value::as_str(self)
    }

    fn spelling(self) -> Option<&'a str> {
        Value::as_str(self)
    }

    fn is_null(self) -> bool {
        Value::is_null(self)
    }

    fn to_json(self) -> Value {
        self.clone()
    }
}
