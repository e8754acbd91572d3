//! The built-in functions and their types, from `builtins.tsv`.

use std::fmt;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::value::Value;

/// What a template string is a call of.
pub const TEMPLATE_STRING: &str = "internal.template_string";

/// The types that a value may have, one bit each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types(u8);

/// Each type's letter in the table and its name, in the order of the bits.
const NAMES: [(char, &str); 7] = [
    ('0', "null"),
    ('b', "a boolean"),
    ('n', "a number"),
    ('s', "a string"),
    ('a', "an array"),
    ('e', "a set"),
    ('o', "an object"),
];

impl Types {
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(1 << 1);
    pub const NUMBER: Self = Self(1 << 2);
    pub const STRING: Self = Self(1 << 3);
    pub const ARRAY: Self = Self(1 << 4);
    pub const SET: Self = Self(1 << 5);
    pub const OBJECT: Self = Self(1 << 6);
    pub const ANY: Self = Self((1 << 7) - 1);

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
            Value::Set(_) => Self::SET,
        }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn read(letters: &str) -> Self {
        let bit = |letter| NAMES.iter().position(|name| name.0 == letter).map(|at| Self(1 << at));
        letters.chars().map(|letter| bit(letter).unwrap_or(Self::ANY)).fold(Self(0), Self::or)
    }
}

impl fmt::Display for Types {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let held = NAMES.iter().enumerate().filter(|(at, _)| self.overlaps(Self(1 << at)));
        out.write_str(&crate::finding::listing(held.map(|(_, name)| name.1), "or"))
    }
}

pub struct Builtin {
    pub name: &'static str,
    pub arguments: Vec<Types>,
    pub result: Types,
}

impl Builtin {
    /// Whether v1 has done away with it.
    pub fn is_deprecated(&self) -> bool {
        self.name.starts_with("cast_")
            || ["all", "any", "net.cidr_overlap", "re_match", "set_diff"].contains(&self.name)
    }
}

pub fn all() -> &'static HashMap<&'static str, Builtin> {
    static ALL: LazyLock<HashMap<&'static str, Builtin>> = LazyLock::new(|| {
        let rows = include_str!("builtins.tsv").lines().filter(|line| !line.starts_with('#'));
        let builtins = rows.map(|row| {
            let mut columns = row.split('\t');
            let [name, arguments, result] =
                std::array::from_fn(|_| columns.next().unwrap_or_default());
            let arguments = arguments.split_whitespace().map(Types::read).collect();
            (name, Builtin { name, arguments, result: Types::read(result) })
        });
        builtins.collect()
    });
    &ALL
}
