//! What a macro makes of the values of its body. It goes on after an error, which `all` and `exists`
//! can outlive. The costs are those of the loop that Kubernetes expands the macro to.

use crate::engine::cel::meter::{Meter, Stop};
use crate::engine::cel::syntax::{Loop, Purpose};
use crate::engine::cel::value::{ENTRY_BYTES, Entries, ITEM_BYTES, Outcome, Value};

pub struct Gathering<'a> {
    over: &'a Loop,
    meter: &'a Meter,
    error: Option<Stop>,
    /// How often the body was true, or for `all` false.
    hits: usize,
    items: Vec<Value>,
    entries: Entries,
}

impl<'a> Gathering<'a> {
    pub fn new(over: &'a Loop, meter: &'a Meter) -> Self {
        Self { over, meter, error: None, hits: 0, items: Vec::new(), entries: Entries::default() }
    }

    pub fn goes_on(&self) -> Result<bool, Stop> {
        let cost = match self.over.purpose {
            Purpose::All => 2,
            Purpose::Exists => 3,
            _ => return Ok(true),
        };
        self.meter.charge(cost).map(|()| self.hits == 0)
    }

    /// The error of a filter takes the place of any before it.
    pub fn fail(&mut self, error: Stop) {
        self.error = Some(error);
    }

    pub fn add(&mut self, key: &Value, body: Outcome) -> Result<(), Stop> {
        let purpose = self.over.purpose;
        self.meter.charge(match purpose {
            Purpose::All | Purpose::Exists => 1,
            Purpose::ExistsOne => 2 * u64::from(matches!(body, Ok(Value::Bool(true)))),
            Purpose::List | Purpose::Sort if self.over.body.constant().is_none() => 12,
            Purpose::Map => 3,
            _ => 2,
        })?;
        match body.and_then(|value| self.take(key, value)) {
            Err(error @ Stop::Error(_))
                if self.error.is_none() || purpose == Purpose::ExistsOne =>
            {
                self.fail(error)
            }
            Ok(()) | Err(Stop::Error(_)) => {}
            Err(stop) => return Err(stop),
        }
        Ok(())
    }

    fn take(&mut self, key: &Value, value: Value) -> Result<(), Stop> {
        match (self.over.purpose, value) {
            (Purpose::List | Purpose::Sort, value) => {
                self.meter.reserve(ITEM_BYTES)?;
                self.items.push(value);
            }
            (Purpose::Map, value) => self.insert(key, value)?,
            (Purpose::Entries, Value::Map(map)) => {
                map.entries()
                    .iter()
                    .try_for_each(|(key, value)| self.insert(key, value.clone()))?;
            }
            (Purpose::Entries, other) => {
                return Err(format!(
                    "no such overload: cel.@mapInsert(map, {})",
                    other.type_name()
                )
                .into());
            }
            (purpose, Value::Bool(holds)) => {
                self.hits += usize::from(holds != (purpose == Purpose::All))
            }
            _ => return Err(Stop::no_overload()),
        }
        Ok(())
    }

    fn insert(&mut self, key: &Value, value: Value) -> Result<(), Stop> {
        self.meter.reserve(ENTRY_BYTES)?;
        self.meter.scan(key.text_bytes())?;
        match self.entries.insert(key.clone(), value) {
            Some(_) => Err(format!("insert failed: key {key} already exists").into()),
            None => Ok(()),
        }
    }

    /// For `sortBy`, it gives the keys.
    pub fn finish(self) -> Outcome {
        let purpose = self.over.purpose;
        self.meter.charge(match purpose {
            Purpose::ExistsOne => 2,
            Purpose::Sort => 3,
            _ => 1,
        })?;
        match (purpose, self.error) {
            (Purpose::All | Purpose::Exists, _) if self.hits > 0 => {
                Ok((purpose == Purpose::Exists).into())
            }
            (_, Some(error)) => Err(error),
            (Purpose::All | Purpose::Exists, _) => Ok((purpose == Purpose::All).into()),
            (Purpose::ExistsOne, _) => Ok((self.hits == 1).into()),
            (Purpose::Map | Purpose::Entries, _) => Ok(Value::map(self.entries)),
            _ => Ok(Value::list(self.items)),
        }
    }
}
