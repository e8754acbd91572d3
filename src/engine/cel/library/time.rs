//! The parts of a timestamp, in UTC unless a zone is given, and the length of a duration.

use chrono::{Datelike, NaiveDateTime, Timelike};

use super::function::{Arguments, Function, method};
use crate::engine::cel::data::time::in_units;
use crate::engine::cel::meter::Stop;
use crate::engine::cel::value::{Outcome, Value};
use crate::engine::go::SECOND;

const PART: &str = "timestamp -> int; timestamp, string -> int";
const LENGTH: &str = "duration -> int";

pub const FUNCTIONS: &[Function] = &[
    method("getFullYear", PART, |a| Ok(Value::Int(clock(a)?.year().into()))),
    method("getMonth", PART, |a| count(clock(a)?.month0())),
    method("getDayOfYear", PART, |a| count(clock(a)?.ordinal0())),
    method("getDayOfMonth", PART, |a| count(clock(a)?.day0())),
    method("getDate", PART, |a| count(clock(a)?.day())),
    method("getDayOfWeek", PART, |a| count(clock(a)?.weekday().num_days_from_sunday())),
    method("getHours", PART, |a| count(clock(a)?.hour())),
    method("getMinutes", PART, |a| count(clock(a)?.minute())),
    method("getSeconds", PART, |a| count(clock(a)?.second())),
    method("getMilliseconds", PART, |a| count(clock(a)?.nanosecond() / 1_000_000)),
    method("getHours", LENGTH, |a| Ok(Value::Int(in_units(duration(a)?, 3600 * SECOND) as i64))),
    method("getMinutes", LENGTH, |a| Ok(Value::Int(in_units(duration(a)?, 60 * SECOND) as i64))),
    method("getSeconds", LENGTH, |a| Ok(Value::Int(in_units(duration(a)?, SECOND) as i64))),
    method("getMilliseconds", LENGTH, |a| Ok(Value::Int(duration(a)? / 1_000_000))),
];

fn count(value: u32) -> Outcome {
    Ok(Value::Int(value.into()))
}

fn clock(a: &Arguments<'_>) -> Result<NaiveDateTime, Stop> {
    let Value::Timestamp(time) = a.get(0)? else { return Err(Stop::no_overload()) };
    time.in_zone(a.text(1).unwrap_or("UTC"))
}

fn duration(a: &Arguments<'_>) -> Result<i64, Stop> {
    if let Value::Duration(duration) = a.get(0)? { Ok(*duration) } else { Err(Stop::no_overload()) }
}
