//! The `time` functions. An instant is nanoseconds since 1970, alone or with a zone.

use chrono::{DateTime, Datelike, Days, NaiveDate, NaiveDateTime, Offset, TimeZone, Timelike};
use chrono_tz::Tz;

use super::given::{Function, Given, NoResult, OrUndefined, Outcome, number, ok, require};
use super::layouts;
use super::numbers::whole_of;
use crate::engine::go::{LAST_YEAR_OF_ZONES, parse_duration};
use crate::engine::rego::value::Value;

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "time.now_ns" => |given| ok(given.budget.now()),
        "time.parse_ns" => |given| ok(layouts::parse(given.text(0)?, given.text(1)?).defined()?),
        "time.parse_rfc3339_ns" => |given| ok(layouts::parse("RFC3339", given.text(0)?).defined()?),
        "time.parse_duration_ns" => |given| ok(parse_duration(given.text(0)?).defined()?),
        "time.date" => |given| Ok(Value::array(fields(&instant(given, 0)?)[..3].to_vec())),
        "time.clock" => |given| Ok(Value::array(fields(&instant(given, 0)?)[3..].to_vec())),
        "time.weekday" => |given| ok(layouts::format("Monday", &instant(given, 0)?)),
        "time.format" => |given| {
            let layout =
                given[0].get(&2_i64.into()).and_then(Value::text).filter(|it| !it.is_empty());
            given.afford(given[0].weight(), 4)?;
            ok(layouts::format(layout.unwrap_or("RFC3339Nano"), &instant(given, 0)?))
        },
        "time.add_date" => |given| {
            let added = [given.whole(1)?, given.whole(2)?, given.whole(3)?];
            if added.iter().any(|it| i32::try_from(*it).is_err()) {
                return Err(given.unsupported("on counts that may overflow in Go"));
            }
            let time = instant(given, 0)?;
            let moved = add_date(&time, added).defined()?;
            in_zone(given, moved, time.timezone()).and(ok(moved))
        },
        "time.diff" => difference,
        _ => return None,
    })
}

fn instant(given: &Given<'_>, at: usize) -> Outcome<DateTime<Tz>> {
    let parts = given.array(at).unwrap_or(&given.values[at..=at]);
    require(parts.iter().skip(1).take(2).all(|part| part.text().is_some()))?;
    let nanoseconds = whole_of(given, number(parts.first().defined()?)?)?;
    let zone = match parts.get(1).and_then(Value::text) {
        // Gatekeeper's image has no zone of its own.
        None | Some("" | "Local") => Tz::UTC,
        Some(name) => name.parse().map_err(|_| NoResult::Undefined)?,
    };
    in_zone(given, nanoseconds.try_into().ok().defined()?, zone)
}

fn in_zone(given: &Given<'_>, nanoseconds: i64, zone: Tz) -> Outcome<DateTime<Tz>> {
    let time = zone.timestamp_nanos(nanoseconds);
    if time.year() > LAST_YEAR_OF_ZONES && zone != Tz::UTC {
        return Err(given.unsupported("in a time zone so far in the future"));
    }
    Ok(time)
}

/// From the year to the second.
fn fields(time: &DateTime<Tz>) -> [i64; 6] {
    let year = time.year().unsigned_abs();
    [year, time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i64::from)
}

/// A day that the month does not have runs on into the next.
fn add_date(time: &DateTime<Tz>, [years, months, days]: [i64; 3]) -> Option<i64> {
    let [year, month, day, ..] = fields(time);
    let months =
        years.checked_add(year)?.checked_mul(12)?.checked_add(months)?.checked_add(month - 1)?;
    let first = NaiveDate::from_ymd_opt(
        (months.div_euclid(12)).try_into().ok()?,
        months.rem_euclid(12) as u32 + 1,
        1,
    )?;
    let date = match days.checked_add(day - 1)? {
        days @ 0.. => first.checked_add_days(Days::new(days.unsigned_abs())),
        days => first.checked_sub_days(Days::new(days.unsigned_abs())),
    };
    // Go guesses the offset from the local time read as UTC, and corrects it once.
    let local = date?.and_time(time.time());
    let offset = |utc: NaiveDateTime| time.timezone().offset_from_utc_datetime(&utc).fix();
    let guess = local.checked_sub_offset(offset(local))?;
    local.checked_sub_offset(offset(guess))?.and_utc().timestamp_nanos_opt()
}

fn difference(given: &Given<'_>) -> Outcome {
    let one = instant(given, 0)?;
    let other =
        in_zone(given, instant(given, 1)?.timestamp_nanos_opt().defined()?, one.timezone())?;
    let (earlier, later) = (one.min(other), one.max(other));
    let (from, mut span) = (fields(&earlier), fields(&later));
    let sizes = [0, 12, earlier.num_days_in_month().into(), 24, 60, 60];
    for at in (0..span.len()).rev() {
        span[at] -= from[at];
        if span[at] < 0 && at > 0 {
            span[at] += sizes[at];
            span[at - 1] -= 1;
        }
    }
    Ok(Value::array(span))
}
