//! The built-in functions and their types, from `builtins.tsv`.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::typing::Type;

/// What a template string is a call of.
pub const TEMPLATE_STRING: &str = "internal.template_string";

pub struct Builtin {
    pub name: &'static str,
    pub arguments: Vec<Type>,
    pub result: Type,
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
            let arguments = arguments.split_whitespace().map(Type::read).collect();
            (name, Builtin { name, arguments, result: Type::read(result) })
        });
        builtins.collect()
    });
    &ALL
}
