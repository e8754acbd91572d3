//! Timestamps and durations. A duration is a number of nanoseconds.

use std::fmt;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Offset, TimeZone, Timelike};
use chrono_tz::Tz;

use crate::engine::cel::meter::Stop;
use crate::engine::go::LAST_YEAR_OF_ZONES;
use crate::engine::go::{SECOND, digits, number_error};

/// The years 1 to 9999.
const SECONDS: std::ops::RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;

#[derive(Clone, Copy, Debug)]
pub struct Timestamp {
    pub seconds: i64,
    nanoseconds: u32,
    /// East of UTC, in seconds. It shows only when the timestamp is written.
    offset: i32,
}

impl Timestamp {
    pub fn of_seconds(seconds: i64) -> Result<Self, Stop> {
        match SECONDS.contains(&seconds) {
            true => Ok(Self { seconds, nanoseconds: 0, offset: 0 }),
            false => Err("timestamp overflow".into()),
        }
    }

    /// RFC 3339, as loosely as Go takes it. It may yet be out of range.
    pub fn parse(text: &str) -> Option<Self> {
        let mut rest = text;
        let mut field = |before: &str, widths: &[usize]| {
            let (number, after) = digits(rest.strip_prefix(before)?);
            rest = after;
            number.parse::<u32>().ok().filter(|_| widths.contains(&number.len()))
        };
        let date =
            NaiveDate::from_ymd_opt(field("", &[4])? as i32, field("-", &[2])?, field("-", &[2])?)?;
        let time = date.and_hms_opt(field("T", &[1, 2])?, field(":", &[2])?, field(":", &[2])?)?;
        let (fraction, zone) = rest.strip_prefix(['.', ',']).map_or(("0", rest), digits);
        let offset = match zone.as_bytes() {
            _ if fraction.is_empty() => return None,
            b"Z" => 0,
            [sign @ (b'+' | b'-'), _, _, b':', _, _] => {
                let part = |text, most| {
                    digits(text)
                        .0
                        .parse::<i32>()
                        .ok()
                        .filter(|n| *n <= most && digits(text).1.is_empty())
                };
                let minutes: i32 = part(zone.get(1..3)?, 24)? * 60 + part(zone.get(4..)?, 60)?;
                minutes * if *sign == b'-' { -60 } else { 60 }
            }
            _ => return None,
        };
        let nanoseconds = format!("{fraction:0<9.9}").parse().ok()?;
        Some(Self { seconds: time.and_utc().timestamp() - i64::from(offset), nanoseconds, offset })
    }

    /// In nanoseconds since 1970.
    pub fn instant(self) -> i128 {
        i128::from(self.seconds) * i128::from(SECOND) + i128::from(self.nanoseconds)
    }

    pub fn plus(self, nanoseconds: i128) -> Result<Self, Stop> {
        let (sum, second) = (self.instant() + nanoseconds, i128::from(SECOND));
        let whole = Self::of_seconds(sum.div_euclid(second) as i64)?;
        Ok(Self { nanoseconds: sum.rem_euclid(second) as u32, offset: self.offset, ..whole })
    }

    fn at_offset(self, offset: i64) -> Option<NaiveDateTime> {
        Some(
            DateTime::from_timestamp(self.seconds.checked_add(offset)?, self.nanoseconds)?
                .naive_utc(),
        )
    }

    /// What a clock shows in a zone such as `Europe/Oslo` or `-08:00`.
    pub fn in_zone(self, zone: &str) -> Result<NaiveDateTime, Stop> {
        let too_far = || Stop::unsupported("has a time zone that is too far from UTC");
        let offset = match zone.split_once(':') {
            Some((hours, minutes)) => {
                let number =
                    |text: &str| text.parse::<i64>().map_err(|_| number_error("Atoi", text));
                let sign = if zone.starts_with('-') { -60 } else { 60 };
                number(hours)?
                    .saturating_mul(3600)
                    .saturating_add(number(minutes)?.saturating_mul(sign))
            }
            // Gatekeeper's image has no zone of its own.
            None if ["", "UTC", "Local"].contains(&zone) => 0,
            None if zone.contains("..") || zone.starts_with(['/', '\\']) => {
                return Err("time: invalid location name".into());
            }
            None => {
                let named: Tz = zone.parse().map_err(|_| format!("unknown time zone {zone}"))?;
                let utc = self.at_offset(0).map(within_table);
                named
                    .offset_from_utc_datetime(&utc.ok_or_else(too_far)?)
                    .fix()
                    .local_minus_utc()
                    .into()
            }
        };
        self.at_offset(offset).ok_or_else(too_far)
    }
}

/// A zone's last rules hold for ever, so a later year goes by one that has the same calendar.
fn within_table(time: NaiveDateTime) -> NaiveDateTime {
    let is_alike = |other: &NaiveDateTime| {
        other.weekday() == time.weekday() && other.date().leap_year() == time.date().leap_year()
    };
    (1..=time.year().min(LAST_YEAR_OF_ZONES))
        .rev()
        .filter_map(|year| time.with_year(year))
        .find(is_alike)
        .unwrap_or(time)
}

impl fmt::Display for Timestamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = self.at_offset(self.offset.into()).unwrap_or_default();
        write!(out, "{:04}-{:02}-{:02}", at.year(), at.month(), at.day())?;
        write!(out, "T{:02}:{:02}:{:02}", at.hour(), at.minute(), at.second())?;
        out.write_str(
            format!(".{:09}", self.nanoseconds).trim_end_matches('0').trim_end_matches('.'),
        )?;
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs() / 60);
        match minutes {
            0 => out.write_str("Z"),
            _ => write!(out, "{sign}{:02}:{:02}", minutes / 60, minutes % 60),
        }
    }
}

/// With Go's rounding.
pub fn in_units(duration: i64, unit: i64) -> f64 {
    (duration / unit) as f64 + (duration % unit) as f64 / unit as f64
}

pub fn duration_text(duration: i64) -> String {
    format!("{}s", in_units(duration, SECOND))
}
