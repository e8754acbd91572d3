//! CEL's values.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::net::IpAddr;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::data::named_format::NamedFormat;
use super::data::network::Cidr;
use super::data::quantity::Quantity;
use super::data::semver::Semver;
use super::data::time::{Timestamp, duration_text};
use super::data::url::Url;
use super::meter::Stop;
use crate::engine::go;
use crate::engine::particulars::{Particulars, is_particular};

/// Values are compared and freed by recursion.
const DEEPEST: usize = 1000;
pub const ITEM_BYTES: usize = size_of::<Value>();
pub const ENTRY_BYTES: usize = 3 * ITEM_BYTES;

pub type Outcome = Result<Value, Stop>;
pub type Entries = IndexMap<Value, Value, foldhash::fast::RandomState>;

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Arc<str>),
    Bytes(Arc<[u8]>),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    List(Arc<List>),
    Map(Arc<Map>),
    Optional(Option<Arc<Value>>),
    Type(&'static str),
    Quantity(Arc<Quantity>),
    Url(Arc<Url>),
    Ip(IpAddr),
    Cidr(Cidr),
    Semver(Arc<Semver>),
    Format(NamedFormat),
    /// An error that an optional holds in place of its value.
    Lost(Arc<str>),
}

#[derive(Debug)]
pub struct List {
    pub items: Vec<Value>,
    /// For a list that a schema makes a set or a map, the fields that tell its items apart. A set
    /// has none.
    pub keys: Option<Arc<[Value]>>,
    depth: usize,
}

#[derive(Debug)]
pub struct Map {
    entries: Entries,
    particulars: Particulars,
    depth: usize,
}

fn depth_around<'v>(values: impl IntoIterator<Item = &'v Value>) -> usize {
    1 + values.into_iter().map(Value::depth).max().unwrap_or(0)
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::keyed_list(items.into_iter().collect(), None)
    }

    pub fn keyed_list(items: Vec<Self>, keys: Option<Arc<[Self]>>) -> Self {
        Self::List(Arc::new(List { depth: depth_around(&items), items, keys }))
    }

    pub fn map(entries: Entries) -> Self {
        Self::map_with(entries, Particulars::default())
    }

    fn map_with(entries: Entries, particulars: Particulars) -> Self {
        Self::Map(Arc::new(Map { depth: depth_around(entries.values()), entries, particulars }))
    }

    pub fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Arc::new))
    }

    pub fn of_json(json: &Json) -> Self {
        Self::of_field("", json)
    }

    pub fn of_field(parent: &str, json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(number) => {
                // A whole number reaches Gatekeeper without its fraction.
                let double = number.as_f64().unwrap_or_default();
                let whole = number.as_i64().or_else(|| Self::Double(double).as_whole());
                whole.map_or(Self::Double(double), Self::Int)
            }
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::list(items.iter().map(|it| Self::of_field(parent, it))),
            Json::Object(fields) => {
                let entries =
                    fields.iter().map(|(key, it)| (key.as_str().into(), Self::of_field(key, it)));
                let places = fields.iter().enumerate();
                let own = places.filter(|(_, (key, it))| is_particular(parent, key, it));
                Self::map_with(entries.collect(), own.map(|(at, _)| at).collect())
            }
        }
    }

    /// A number that is exactly some `int`.
    pub fn as_whole(&self) -> Option<i64> {
        match *self {
            Self::Int(value) => Some(value),
            Self::Uint(value) => value.try_into().ok(),
            Self::Double(value) if value.fract() == 0.0 && value.abs() < i64::MAX as f64 => {
                Some(value as i64)
            }
            _ => None,
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::List(list) => list.depth,
            Self::Map(map) => map.depth,
            Self::Optional(Some(inner)) => 1 + inner.depth(),
            _ => 0,
        }
    }

    pub fn unless_too_deep(self) -> Outcome {
        match self.depth() > DEEPEST {
            true => Err(Stop::unsupported("builds values that nest too deeply")),
            false => Ok(self),
        }
    }

    /// Go tells other keys apart by their addresses, or cannot hash them.
    pub fn into_key(self) -> Outcome {
        match self {
            Self::Null | Self::Bool(_) | Self::Int(_) | Self::Uint(_) | Self::Double(_) => Ok(self),
            Self::String(_) | Self::Duration(_) | Self::Type(_) | Self::Ip(_) | Self::Cidr(_) => {
                Ok(self)
            }
            _ => Err(Stop::unsupported(&format!(
                "has a key of the type {} in a map",
                self.type_name()
            ))),
        }
    }

    /// Whether it may stand in square brackets.
    pub fn is_index(&self) -> bool {
        matches!(
            self,
            Self::String(_) | Self::Int(_) | Self::Uint(_) | Self::Bool(_) | Self::Double(_)
        )
    }

    /// How much text it holds itself.
    pub fn text_bytes(&self) -> usize {
        match self {
            Self::String(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Url(url) => url.length(),
            Self::Semver(version) => version.length(),
            Self::Optional(Some(inner)) => inner.text_bytes(),
            _ => 0,
        }
    }

    pub fn size(&self) -> Option<usize> {
        match self {
            Self::String(text) => Some(text.chars().count()),
            Self::Bytes(bytes) => Some(bytes.len()),
            Self::List(list) => Some(list.items.len()),
            Self::Map(map) => Some(map.entries().len()),
            _ => None,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::String(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Format(_) => "kubernetes.NamedFormat",
            Self::Lost(_) => "error",
        }
    }

    /// Some errors name this.
    pub fn go_type(&self) -> &'static str {
        match self {
            Self::Null => "types.Null",
            Self::Bool(_) => "types.Bool",
            Self::Int(_) => "types.Int",
            Self::Uint(_) => "types.Uint",
            Self::Double(_) => "types.Double",
            Self::String(_) => "types.String",
            Self::Bytes(_) => "types.Bytes",
            Self::Duration(_) => "types.Duration",
            Self::Timestamp(_) => "types.Timestamp",
            Self::List(_) => "*types.baseList",
            Self::Map(_) => "*types.baseMap",
            Self::Optional(_) => "*types.Optional",
            Self::Type(_) => "*types.Type",
            Self::Quantity(_) => "*resource.Quantity",
            Self::Url(_) => "*url.URL",
            Self::Ip(_) => "netip.Addr",
            Self::Cidr(_) => "netip.Prefix",
            Self::Semver(_) => "semver.Version",
            Self::Format(_) => "cel.Format",
            Self::Lost(_) => "*types.Err",
        }
    }
}

impl Map {
    pub fn entries(&self) -> &Entries {
        self.particulars.see_all();
        &self.entries
    }

    /// A number finds the key of the same value, whatever its type.
    pub fn find(&self, key: &Value) -> Option<&Value> {
        let (at, _, found) = self.entries.get_full(key).or_else(|| {
            let whole = key.as_whole()?;
            let unsigned = || self.entries.get_full(&Value::Uint(whole.try_into().ok()?));
            self.entries.get_full(&Value::Int(whole)).or_else(unsigned)
        })?;
        self.particulars.see(at);
        Some(found)
    }
}

/// Whether two values are the same key of a map. CEL's `==` is in `compare`.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) | (Self::Duration(a), Self::Duration(b)) => a == b,
            (Self::Uint(a), Self::Uint(b)) => a == b,
            (Self::Double(a), Self::Double(b)) => a == b,
            (Self::Type(a), Self::Type(b)) => a == b,
            (Self::Ip(a), Self::Ip(b)) => a == b,
            (Self::Cidr(a), Self::Cidr(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::String(text) => text.hash(state),
            Self::Int(value) | Self::Duration(value) => value.hash(state),
            Self::Uint(value) => value.hash(state),
            // Adding zero takes the sign from a negative zero.
            Self::Double(value) => (value + 0.0).to_bits().hash(state),
            Self::Ip(address) | Self::Cidr(Cidr { address, .. }) => address.hash(state),
            _ => {}
        }
    }
}

/// As an error quotes it. Of a list or a map, only a little is shown.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST: usize = 16;
        let is_shown = self.size().is_none_or(|size| size <= MOST) && self.depth() <= 2;
        match self {
            Self::Null => out.write_str("0"),
            Self::Bool(value) => value.fmt(out),
            Self::Int(value) => value.fmt(out),
            Self::Uint(value) => value.fmt(out),
            Self::Double(value) => out.write_str(&go::float(*value)),
            Self::String(text) => out.pad(text),
            Self::Duration(value) => out.write_str(&duration_text(*value)),
            Self::Timestamp(value) => value.fmt(out),
            Self::Type(name) => out.write_str(name),
            Self::Ip(address) => address.fmt(out),
            Self::Cidr(cidr) => cidr.fmt(out),
            Self::Optional(None) => out.write_str("optional.none()"),
            Self::Optional(Some(inner)) => write!(out, "optional({inner:.200})"),
            Self::List(list) if is_shown => {
                let items: Vec<_> = list.items.iter().map(|item| format!("{item:.200}")).collect();
                write!(out, "[{}]", items.join(", "))
            }
            Self::Map(map) if is_shown => {
                let entries: Vec<_> = map
                    .entries()
                    .iter()
                    .map(|(key, value)| format!("{key:.200}: {value:.200}"))
                    .collect();
                write!(out, "{{{}}}", entries.join(", "))
            }
            _ => out.write_str(self.type_name()),
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}
