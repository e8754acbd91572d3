//! Bounds the memory of one evaluation, and remembers what stopped it.
//!
//! Rego has no recursion, so data grows fast only in built-in functions. Those are charged here.
//! What loops build up is bounded by the time limit.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use regorus::Value;

use crate::engine::obstacle::Obstacle;

/// How many bytes the built-in functions may make in all.
const ALLOWANCE: usize = 128 << 20;
const ITEM: usize = 32;

#[derive(Default)]
pub struct Meter {
    spent: AtomicUsize,
    /// `regorus` drops an error in one definition of a function if another has a result.
    obstacle: Mutex<Option<Obstacle>>,
}

impl Meter {
    /// Ends one evaluation, and says what stopped it.
    pub fn reset(&self) -> Option<Obstacle> {
        self.spent.store(0, Relaxed);
        self.obstacle.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub fn call(
        &self,
        name: &str,
        given: &[Value],
        function: impl FnOnce() -> Result<Value, Obstacle>,
    ) -> anyhow::Result<Value> {
        let left = ALLOWANCE.saturating_sub(self.spent.load(Relaxed));
        let result = match forecast(name, given).unwrap_or(0) {
            size if size >= left => Err(Obstacle::Runaway("memory")),
            _ => function(),
        };
        match result {
            Ok(value) => {
                self.spent.fetch_add(own_size(&value), Relaxed);
                Ok(value)
            }
            Err(obstacle) => {
                let mut first = self.obstacle.lock().unwrap_or_else(PoisonError::into_inner);
                Err(first.get_or_insert(obstacle).clone().into())
            }
        }
    }
}

fn own_size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.len() * ITEM,
        Value::Set(items) => items.len() * ITEM,
        Value::Object(fields) => fields.len() * 2 * ITEM,
        _ => 0,
    }
}

/// With shared parts counted each time, as far as the allowance.
fn whole_size(value: &Value, mut size: usize) -> usize {
    let add = |size, part| if size > ALLOWANCE { size } else { whole_size(part, size) };
    size += own_size(value);
    match value {
        Value::Array(items) => items.iter().fold(size, add),
        Value::Set(items) => items.iter().fold(size, add),
        Value::Object(fields) => fields.iter().flat_map(<[_; 2]>::from).fold(size, add),
        _ => size,
    }
}

/// For the functions that can make far more in one call than they are given.
fn forecast(name: &str, given: &[Value]) -> Option<usize> {
    let number = |at: usize| given.get(at)?.as_f64().ok();
    let text = |at: usize| Some(&**given.get(at)?.as_string().ok()?);
    Some(match name {
        "numbers.range" | "numbers.range_step" => {
            let count = (number(0)? - number(1)?).abs() / number(2).unwrap_or(1.0).max(1.0);
            (count * ITEM as f64) as usize
        }
        "bits.lsh" => number(1)? as usize,
        "net.cidr_expand" => {
            let (address, prefix) = text(0)?.split_once('/')?;
            let bits: u32 = if address.contains(':') { 128 } else { 32 };
            2_usize.saturating_pow(bits.checked_sub(prefix.parse().ok()?)?).saturating_mul(2 * ITEM)
        }
        "concat" => whole_size(&given[1], own_size(&given[1]) / ITEM * text(0)?.len()),
        "replace" => text(0)?.matches(text(1)?).count().saturating_mul(text(2)?.len()),
        "strings.replace_n" => text(1)?.len().saturating_mul(whole_size(&given[0], 0)) / ITEM,
        "regex.replace" => text(0)?.len().saturating_mul(text(2)?.len()) / ITEM,
        "sprintf" => whole_size(&given[1], 0),
        "json.marshal" | "json.marshal_with_options" | "yaml.marshal" => whole_size(&given[0], 0),
        _ => return None,
    })
}
