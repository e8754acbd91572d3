//! Generates the tables of built-in kinds from `k8s-openapi`, and fails if the committed ones differ.
//! `UPDATE_TABLES=1 cargo test --test tables` rewrites them.
//!
//! The crate has no index of its types and compiles one Kubernetes version at a time, so this reads
//! its generated source, which gives every version that it ships.
#![cfg(test)]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const QUANTITY: &str = "apimachinery::pkg::api::resource::Quantity";

struct Type {
    /// JSON name and Rust type.
    fields: Vec<(String, String)>,
    /// Group, kind, plural and scope.
    resource: Option<[String; 4]>,
    /// Group and kind, also of what is only the body of a request.
    kind: Option<[String; 2]>,
}

fn crate_source() -> PathBuf {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--offline", "--format-version=1", "--filter-platform", &host()])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let package = packages.iter().find(|package| package["name"] == "k8s-openapi").unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src")
}

fn host() -> String {
    let version = Command::new(env!("CARGO")).arg("-vV").output().unwrap().stdout;
    between(&String::from_utf8(version).unwrap(), "host: ", "\n").unwrap().to_owned()
}

fn between<'t>(text: &'t str, before: &str, after: &str) -> Option<&'t str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}

fn read_type(source: &str) -> Option<(&str, Type)> {
    let name =
        between(source, "\npub struct ", " {\n").filter(|name| !name.contains(['(', '<']))?;
    let declarations = between(source, "\npub struct ", "\n}")?.lines();
    let fields = declarations.filter_map(|line| line.strip_prefix("    pub ")?.split_once(": "));
    let fields = fields.filter_map(|(field, rust_type)| {
        let (before, _) = source.split_once(&format!("\" => Field::Key_{field},"))?;
        Some((before.rsplit('"').next()?.to_owned(), rust_type.to_owned()))
    });
    let constant = |name| between(source, &format!("const {name}: &'static str = \""), "\"");
    let scope = match between(source, "type Scope = crate::", "ResourceScope;") {
        Some("Cluster") => Some("Cluster"),
        Some("Namespace") => Some("Namespaced"),
        _ => None,
    };
    let resource = (|| {
        Some([
            constant("GROUP")?,
            constant("KIND")?,
            constant("URL_PATH_SEGMENT").filter(|plural| !plural.is_empty())?,
            scope?,
        ])
    })();
    let kind = constant("GROUP").zip(constant("KIND")).map(|it| [it.0, it.1].map(str::to_owned));
    let resource = resource.map(|row| row.map(str::to_owned));
    Some((name, Type { fields: fields.collect(), resource, kind }))
}

/// The types of one Kubernetes version, by their path in the crate.
fn read_version(root: &Path) -> BTreeMap<String, Type> {
    let mut types = BTreeMap::new();
    for file in walkdir::WalkDir::new(root)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.path().is_file())
    {
        let module = file.path().parent().unwrap().strip_prefix(root).unwrap();
        let module: Vec<_> = module.iter().map(|part| part.to_str().unwrap()).collect();
        if let Some((name, found)) = read_type(&fs::read_to_string(file.path()).unwrap()) {
            types.insert(format!("{}::{name}", module.join("::")), found);
        }
    }
    types
}

fn find_quantities(
    types: &BTreeMap<String, Type>,
    chain: &mut Vec<String>,
    path: &str,
) -> Vec<String> {
    let owner = chain.last().unwrap().clone();
    let mut rows = Vec::new();
    for (field, rust_type) in types[&owner].fields.iter().filter(|(field, _)| field != "status") {
        let Some((wrappers, inner)) = rust_type.split_once("crate::") else { continue };
        let inner = inner.trim_end_matches([',', '>']);
        let mut path = format!("{path}{field}");
        for wrapper in wrappers.split('<') {
            path += match wrapper {
                _ if wrapper.ends_with("Vec") => ".[]",
                _ if wrapper.ends_with("BTreeMap") => ".*",
                _ => "",
            };
        }
        if inner == QUANTITY {
            // Only the core group's defaulting rounds, and only its resource lists.
            let is_rounded = path.ends_with('*') && owner.starts_with("api::core::");
            rows.push(format!("{path}\t{}", if is_rounded { "milli" } else { "nano" }));
        } else if types.contains_key(inner) && !chain.iter().any(|seen| seen == inner) {
            chain.push(inner.to_owned());
            rows.extend(find_quantities(types, chain, &format!("{path}.")));
            chain.pop();
        }
    }
    rows
}

/// As in `core.v1.Pod`.
fn short_name(path: &str) -> String {
    let parts: Vec<_> = path.split("::").collect();
    parts[parts.len().saturating_sub(3)..].join(".")
}

/// `[]` before the type of a list's items, and `{}` before that of a map's values.
fn field_type(types: &BTreeMap<String, Type>, rust_type: &str) -> String {
    let parts = rust_type.trim_end_matches([',', '>']).split('<');
    let words = parts.map(|part| part.rsplit(", ").next().unwrap().trim_start_matches("crate::"));
    let written = words.map(|path| match path.rsplit("::").next().unwrap() {
        _ if types.contains_key(path) => short_name(path),
        "Option" | "Box" => String::new(),
        "Vec" => "[]".into(),
        "BTreeMap" => "{}".into(),
        "String" | "ByteString" | "Time" | "MicroTime" => "string".into(),
        "i32" | "i64" => "integer".into(),
        "f64" => "number".into(),
        "bool" => "boolean".into(),
        "Quantity" => "quantity".into(),
        "IntOrString" => "int-or-string".into(),
        _ => "any".into(),
    });
    written.collect()
}

fn check_table(name: &str, columns: &str, rows: BTreeSet<String>) {
    let header = format!("# Generated from k8s-openapi by tests/tables.rs. Columns: {columns}.\n");
    let table = rows.into_iter().fold(header, |table, row| table + &row + "\n");
    let path = Path::new("src/krm/builtin").join(name);
    if std::env::var_os("UPDATE_TABLES").is_some() {
        fs::write(&path, &table).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == table,
        "{name} is stale: run with UPDATE_TABLES=1"
    );
}

#[test]
fn the_tables_match_k8s_openapi() {
    let (mut kinds, mut quantities) = (BTreeSet::new(), BTreeSet::new());
    let (mut roots, mut fields) = (BTreeSet::new(), BTreeMap::new());
    let folders = fs::read_dir(crate_source()).unwrap().map(|entry| entry.unwrap().path());
    for version in folders.filter(|path| path.is_dir()).collect::<BTreeSet<_>>() {
        let types = read_version(&version);
        for (name, found) in &types {
            let owner = short_name(name);
            roots
                .extend(found.kind.iter().map(|[group, kind]| format!("{group}\t{kind}\t{owner}")));
            for (field, rust_type) in &found.fields {
                let presence = if rust_type.starts_with("Option<") { "optional" } else { "always" };
                let row = format!("{}\t{presence}", field_type(&types, rust_type));
                fields.insert(format!("{owner}\t{field}"), row);
            }
            let Some(row @ [group, kind, ..]) = &found.resource else { continue };
            kinds.insert(row.join("\t"));
            let rows = find_quantities(&types, &mut vec![name.clone()], "");
            quantities.extend(rows.iter().map(|row| format!("{group}\t{kind}\t{row}")));
        }
    }
    assert!(kinds.contains("\tEndpoints\tendpoints\tNamespaced"));
    assert!(quantities.contains("\tPod\tspec.volumes.[].emptyDir.sizeLimit\tnano"));
    assert_eq!(fields["core.v1.PodSpec\tcontainers"], "[]core.v1.Container\talways");
    assert_eq!(fields["core.v1.ResourceRequirements\tlimits"], "{}quantity\toptional");
    let fields = fields.iter().map(|(field, row)| format!("{field}\t{row}")).collect();
    check_table("types.tsv", "group, kind, the type of one version", roots);
    check_table("fields.tsv", "type, field, the field's type, presence", fields);
    check_table("kinds.tsv", "group, kind, plural, scope", kinds);
    check_table("quantities.tsv", "group, kind, field, precision", quantities);
}
