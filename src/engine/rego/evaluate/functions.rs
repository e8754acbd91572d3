//! The built-in functions: those that `regorus` lacks or gets wrong, and its own behind a meter.

use std::sync::{Arc, LazyLock};

use regorus::unstable::{self as ast, BUILTINS};
use regorus::{Engine, LimitError, Value};
use sha1::{Digest, Sha1};
use sha2::Sha256;

use super::meter::Meter;
use super::sprintf::sprintf;
use super::{glob, regexes, texts};
use crate::engine::obstacle::Obstacle;
use crate::engine::rego::builtins::{self, Builtin, Types};

/// `None` is undefined, as for an argument of the wrong type.
type Function = fn(&[Value]) -> Option<Value>;

/// `regorus` has these, but no two runs would agree, or they reach outside.
const NOT_REPEATABLE: [&str; 4] = ["http.send", "opa.runtime", "rand.intn", "uuid.rfc4122"];
/// Part of the language, though OPA lists them as functions.
const LEFT_ALONE: [&str; 3] = ["object.get", "trace", "walk"];

/// Provides each function that `modules` may call.
pub fn add_to(engine: &mut Engine, modules: &[String], meter: &Arc<Meter>) -> anyhow::Result<()> {
    let is_named = |builtin: &&Builtin| {
        !LEFT_ALONE.contains(&builtin.name)
            && modules.iter().any(|text| text.contains(builtin.name))
    };
    for builtin in builtins::all().values().filter(is_named) {
        let Some(function) = implementation(builtin) else { continue };
        let meter = Arc::clone(meter);
        let call = move |given: Vec<Value>| meter.call(builtin.name, &given, || function(&given));
        engine.add_extension(builtin.name.into(), builtin.arguments.len() as u8, Box::new(call))?;
    }
    Ok(())
}

type Implementation = Arc<dyn Fn(&[Value]) -> Result<Value, Obstacle> + Send + Sync>;

/// `None` where that of `regorus` will do as it is.
fn implementation(&Builtin { name, result, .. }: &Builtin) -> Option<Implementation> {
    let makes_data = [Types::STRING, Types::ARRAY, Types::SET, Types::OBJECT]
        .iter()
        .any(|types| types.overlaps(result));
    let theirs = BUILTINS.get(name).filter(|_| !NOT_REPEATABLE.contains(&name));
    Some(match (own(name), regexes::named(name), theirs) {
        (Some(function), ..) => {
            Arc::new(move |given| Ok(function(given).unwrap_or(Value::Undefined)))
        }
        (_, Some(function), _) => Arc::new(move |given| regexes::call(function, given)),
        _ if name == "sprintf" => Arc::new(|given| {
            sprintf(&given[0], &given[1]).map_err(|error| Obstacle::Unsupported(error.to_string()))
        }),
        (.., None) => Arc::new(move |_| Err(Obstacle::needs(name))),
        (.., Some(_)) if !makes_data && name != "bits.lsh" => return None,
        (.., Some(&(function, _))) => Arc::new(move |given| {
            let (span, places) = nowhere(given.len()).ok_or_else(|| Obstacle::needs(name))?;
            match function(span, places, given, false) {
                Err(error) if error.is::<LimitError>() => Err(Obstacle::Runaway("memory")),
                result => Ok(result.unwrap_or(Value::Undefined)),
            }
        }),
    })
}

/// The functions of `regorus` want a place in the source for the call and for each argument.
fn nowhere(arity: usize) -> Option<(&'static ast::Span, &'static [ast::Ref<ast::Expr>])> {
    static ARRAY: LazyLock<Option<ast::Expr>> = LazyLock::new(|| {
        let source = ast::Source::from_contents(String::new(), "[0, 0, 0, 0]".into()).ok()?;
        ast::Parser::new(&source).ok()?.parse_expr().ok()
    });
    match ARRAY.as_ref()? {
        ast::Expr::Array { span, items, .. } => Some((span, items.get(..arity)?)),
        _ => None,
    }
}

fn own(name: &str) -> Option<Function> {
    Some(match name {
        "all" => |given| Some(members(&given[0])?.iter().all(|each| *each == true.into()).into()),
        "any" => |given| Some(members(&given[0])?.contains(&Value::Bool(true)).into()),
        "cast_array" => |given| Some(members(&given[0])?.into()),
        "cast_boolean" => |given| given[0].as_bool().ok().map(|_| given[0].clone()),
        "cast_null" => |given| (given[0] == Value::Null).then_some(Value::Null),
        "cast_object" => |given| given[0].as_object().ok().map(|_| given[0].clone()),
        "cast_set" => |given| Some(set_of(members(&given[0])?)),
        "cast_string" => |given| given[0].as_string().ok().map(|_| given[0].clone()),
        "crypto.sha1" => digest::<Sha1>,
        "crypto.sha256" => digest::<Sha256>,
        "glob.match" => glob::matches,
        "json.marshal" => texts::json_marshal,
        "lower" => |given| texts::recased(&given[0], char::to_lowercase),
        "regex.is_valid" => regexes::is_valid,
        "set_diff" => |given| {
            let (all, others) = (given[0].as_set().ok()?, given[1].as_set().ok()?);
            Some(set_of(all.iter().filter(|each| !others.contains(each)).cloned().collect()))
        },
        "strings.replace_n" => texts::replace_n,
        "to_number" => texts::to_number,
        "upper" => |given| texts::recased(&given[0], char::to_uppercase),
        "yaml.unmarshal" => texts::yaml_unmarshal,
        _ => return None,
    })
}

fn members(collection: &Value) -> Option<Vec<Value>> {
    match collection {
        Value::Array(items) => Some(items.iter().cloned().collect()),
        Value::Set(items) => Some(items.iter().cloned().collect()),
        _ => None,
    }
}

fn set_of(members: Vec<Value>) -> Value {
    members.into_iter().collect::<std::collections::BTreeSet<_>>().into()
}

fn digest<Hash: Digest>(given: &[Value]) -> Option<Value> {
    let bytes = Hash::digest(given[0].as_string().ok()?.as_bytes());
    Some(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into())
}
