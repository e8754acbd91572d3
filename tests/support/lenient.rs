//! YAML that kubectl reads and a strict parser does not.

use serde_json::{Value, json};

/// The text of a top-level key `value`, and what kubectl reads there.
pub fn values() -> Vec<(&'static str, Value)> {
    vec![
        ("value: [apply, -f, -]\n", json!(["apply", "-f", "-"])),
        (
            "value: [-, {a: -}, \"b -]\", 'c -,', d -, [-]] # [-]\n",
            json!(["-", {"a": "-"}, "b -]", "c -,", "d -", ["-"]]),
        ),
        (
            "value:\n  a: [-]\n  b: |\n    [x, -]\n  c: \"\\t[-]\"\n",
            json!({"a": ["-"], "b": "[x, -]\n", "c": "\t[-]"}),
        ),
        (
            "value:\n  a: \"b\"#one \"\n  c: 'd'#two\n  e: [f]#three\n  g: h#i\n",
            json!({"a": "b", "c": "d", "e": ["f"], "g": "h#i"}),
        ),
        ("value:\n  a: |#one\n    x\n  b: >-#two\n    y\n", json!({"a": "x\n", "b": "y"})),
        (
            "value:\n  a: [\n\t\"b\",\n\t{\n\t\t\"c\": \"d\"\n\t}\n\t]\n",
            json!({"a": ["b", {"c": "d"}]}),
        ),
    ]
}

/// What may stand between two documents.
pub const SEPARATORS: [&str; 4] =
    ["---# Source: x\n", "---\n\u{feff}", "---\n\u{feff}# about it\n", "---# Source: x\n\u{feff}"];
