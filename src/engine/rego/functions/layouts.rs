//! Go's time layouts, which spell out how one moment of 2 January 2006 would be written.

use chrono::{DateTime, Datelike, NaiveDate, Offset, Timelike};
use chrono_tz::Tz;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// Each before those that it starts with.
const FIELDS: [&str; 33] = [
    "January",
    "Jan",
    "Monday",
    "Mon",
    "MST",
    "002",
    "01",
    "02",
    "03",
    "04",
    "05",
    "06",
    "15",
    "1",
    "2006",
    "2",
    "__2",
    "_2",
    "3",
    "4",
    "5",
    "PM",
    "pm",
    "-070000",
    "-07:00:00",
    "-0700",
    "-07:00",
    "-07",
    "Z070000",
    "Z07:00:00",
    "Z0700",
    "Z07:00",
    "Z07",
];

enum Piece<'l> {
    Literal(char),
    Field(&'static str),
    /// A point or a comma, and zeros or nines.
    Fraction(&'l str),
}

fn pieces(layout: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut rest = match layout {
        "ANSIC" => "Mon Jan _2 15:04:05 2006",
        "UnixDate" => "Mon Jan _2 15:04:05 MST 2006",
        "RubyDate" => "Mon Jan 02 15:04:05 -0700 2006",
        "RFC822" => "02 Jan 06 15:04 MST",
        "RFC822Z" => "02 Jan 06 15:04 -0700",
        "RFC850" => "Monday, 02-Jan-06 15:04:05 MST",
        "RFC1123" => "Mon, 02 Jan 2006 15:04:05 MST",
        "RFC1123Z" => "Mon, 02 Jan 2006 15:04:05 -0700",
        "RFC3339" => "2006-01-02T15:04:05Z07:00",
        "RFC3339Nano" => "2006-01-02T15:04:05.999999999Z07:00",
        layout => layout,
    };
    std::iter::from_fn(move || {
        let is_next = |field: &&str| match (*field, rest.strip_prefix(field)) {
            ("Jan" | "Mon", Some(after)) => !after.starts_with(|it: char| it.is_ascii_lowercase()),
            ("_2", Some(after)) => !after.starts_with("006"),
            (_, after) => after.is_some(),
        };
        let (first, digits) = (rest.chars().next()?, leading_digits(rest.get(1..).unwrap_or("")));
        let is_all = |digit| !digits.is_empty() && digits.chars().all(|it| it == digit);
        let (piece, length) = match FIELDS.into_iter().find(is_next) {
            Some(field) => (Piece::Field(field), field.len()),
            None if matches!(first, '.' | ',') && (is_all('0') || is_all('9')) => {
                (Piece::Fraction(&rest[..=digits.len()]), digits.len() + 1)
            }
            None => (Piece::Literal(first), first.len_utf8()),
        };
        rest = &rest[length..];
        Some(piece)
    })
}

fn leading_digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}

pub fn format(layout: &str, time: &DateTime<Tz>) -> String {
    let piece = |piece| match piece {
        Piece::Literal(letter) => letter.to_string(),
        Piece::Field(field) => formatted(field, time),
        Piece::Fraction(fraction) => {
            let whole = format!("{}{:09}", &fraction[..1], time.nanosecond());
            let cut = &whole[..fraction.len().min(whole.len())];
            match fraction.ends_with('9') {
                true => cut.trim_end_matches('0').trim_end_matches(['.', ',']).to_owned(),
                false => cut.to_owned(),
            }
        }
    };
    pieces(layout).map(piece).collect()
}

fn formatted(field: &str, time: &DateTime<Tz>) -> String {
    let named = |name: &str| name[..if field.len() == 3 { 3 } else { name.len() }].to_owned();
    let (is_afternoon, hour) = time.hour12();
    let number = match field {
        "January" | "Jan" => return named(MONTHS[time.month0() as usize]),
        "Monday" | "Mon" => return named(WEEKDAYS[time.weekday().num_days_from_monday() as usize]),
        "MST" => return time.offset().to_string(),
        "PM" => return if is_afternoon { "PM" } else { "AM" }.to_owned(),
        "pm" => return if is_afternoon { "pm" } else { "am" }.to_owned(),
        "2006" => time.year().unsigned_abs(),
        "06" => time.year().unsigned_abs() % 100,
        "1" | "01" => time.month(),
        "2" | "02" | "_2" => time.day(),
        "002" | "__2" => time.ordinal(),
        "15" => time.hour(),
        "3" | "03" => hour,
        "4" | "04" => time.minute(),
        "5" | "05" => time.second(),
        zone => {
            let offset = time.offset().fix().local_minus_utc();
            if offset == 0 && zone.starts_with('Z') {
                return "Z".to_owned();
            }
            let parts = [offset.abs() / 3600, offset.abs() / 60 % 60, offset.abs() % 60];
            let parts = parts.map(|part| format!("{part:02}"));
            let shown = parts[..zone_parts(zone)].join(if zone.contains(':') { ":" } else { "" });
            return format!("{}{shown}", if offset < 0 { '-' } else { '+' });
        }
    };
    match field.starts_with('_') {
        true => format!("{number:0$}", field.len()),
        false => format!("{number:00$}", field.len()),
    }
}

/// How many of hours, minutes and seconds an offset has.
fn zone_parts(field: &str) -> usize {
    field.bytes().filter(u8::is_ascii_digit).count() / 2
}

#[derive(Default)]
struct Reader<'t> {
    rest: &'t str,
    year: u32,
    month: Option<u32>,
    day: Option<u32>,
    ordinal: Option<u32>,
    hour: u32,
    minute: u32,
    second: u32,
    nanosecond: u32,
    is_afternoon: Option<bool>,
    /// Seconds east. A zone's name alone changes nothing.
    offset: i64,
}

/// In nanoseconds since 1970.
pub fn parse(layout: &str, text: &str) -> Option<i64> {
    let (mut reader, mut pieces) =
        (Reader { rest: text, ..Reader::default() }, pieces(layout).peekable());
    while let Some(piece) = pieces.next() {
        match piece {
            Piece::Literal(' ') => {
                while pieces.next_if(|next| matches!(next, Piece::Literal(' '))).is_some() {}
                (reader.rest.is_empty() || reader.take(" ")).then_some(())?;
                reader.rest = reader.rest.trim_start_matches(' ');
            }
            Piece::Literal(letter) => reader.rest = reader.rest.strip_prefix(letter)?,
            Piece::Fraction(nines) if nines.ends_with('9') => drop(reader.fraction(None)),
            Piece::Fraction(zeros) => reader.fraction(Some(zeros.len() - 1))?,
            Piece::Field(field) => {
                reader.field(field)?;
                // Seconds may have a fraction that the layout does not show.
                if matches!(field, "5" | "05") && !matches!(pieces.peek(), Some(Piece::Fraction(_)))
                {
                    reader.fraction(None);
                }
            }
        }
    }
    reader.rest.is_empty().then(|| reader.instant())?
}

impl Reader<'_> {
    fn take(&mut self, word: &str) -> bool {
        self.rest.strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }

    fn number(&mut self, fewest: usize, most: usize) -> Option<u32> {
        let length = leading_digits(self.rest).len().min(most);
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        digits.parse().ok().filter(|_| length >= fewest)
    }

    /// Counts from one.
    fn name(&mut self, names: &[&str], is_short: bool) -> Option<u32> {
        let mut names = names.iter().map(|name| if is_short { &name[..3] } else { name }).zip(1..);
        let (name, number) = names.find(|(name, _)| {
            self.rest.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name))
        })?;
        self.rest = &self.rest[name.len()..];
        Some(number)
    }

    fn fraction(&mut self, exactly: Option<usize>) -> Option<()> {
        let digits = leading_digits(self.rest.strip_prefix(['.', ','])?);
        let digits = digits.get(..exactly.unwrap_or(digits.len())).filter(|it| !it.is_empty())?;
        self.nanosecond = format!("{digits:0<9.9}").parse().ok()?;
        self.rest = &self.rest[digits.len() + 1..];
        Some(())
    }

    fn field(&mut self, field: &str) -> Option<()> {
        let fewest = if field.starts_with('0') { field.len() } else { 1 };
        for _ in field.matches('_') {
            self.take(" ");
        }
        match field {
            "January" | "Jan" => self.month = Some(self.name(&MONTHS, field == "Jan")?),
            "Monday" | "Mon" => drop(self.name(&WEEKDAYS, field == "Mon")?),
            "MST" => self.zone_name()?,
            "PM" | "pm" => {
                let is_morning = self.take(if field == "PM" { "AM" } else { "am" });
                self.is_afternoon = Some(!is_morning && self.take(field).then_some(true)?);
            }
            "2006" => self.year = self.number(4, 4)?,
            "06" => {
                self.year = self.number(2, 2).map(|it| it + if it < 69 { 2000 } else { 1900 })?
            }
            "1" | "01" => self.month = Some(self.number(fewest, 2)?),
            "2" | "02" | "_2" => self.day = Some(self.number(fewest, 2)?),
            "002" | "__2" => self.ordinal = Some(self.number(fewest, 3)?),
            "15" => self.hour = self.number(1, 2)?,
            "3" | "03" => self.hour = self.number(fewest, 2).filter(|&hour| hour <= 12)?,
            "4" | "04" => self.minute = self.number(fewest, 2)?,
            "5" | "05" => self.second = self.number(fewest, 2)?,
            zone if zone.starts_with('Z') && self.take("Z") => self.offset = 0,
            zone => {
                let sign = if self.take("-") { -1 } else { self.take("+").then_some(1)? };
                self.offset = 0;
                for (seconds, most) in
                    [(3600, 24), (60, 60), (1, 60)].into_iter().take(zone_parts(zone))
                {
                    (seconds == 3600 || !zone.contains(':') || self.take(":")).then_some(())?;
                    let count = self.number(2, 2).filter(|&count| count <= most)?;
                    self.offset += sign * seconds * i64::from(count);
                }
            }
        }
        Some(())
    }

    fn zone_name(&mut self) -> Option<()> {
        if ["UTC", "ChST", "MeST", "WITA"].iter().any(|name| self.take(name)) {
            return Some(());
        }
        let is_greenwich = self.take("GMT");
        if let Some(digits) = self.rest.strip_prefix(['+', '-']).map(leading_digits)
            && digits.parse::<u8>().is_ok_and(|hours| hours <= 23)
        {
            self.rest = &self.rest[digits.len() + 1..];
            return Some(());
        }
        let name = &self.rest[..self.rest.bytes().take_while(u8::is_ascii_uppercase).count()];
        let is_name = name.len() == 3 || matches!(name.len(), 4 | 5) && name.ends_with('T');
        (is_greenwich || is_name && self.take(name)).then_some(())
    }

    fn instant(&self) -> Option<i64> {
        let year = self.year as i32;
        let date = match self.ordinal {
            Some(ordinal) => NaiveDate::from_yo_opt(year, ordinal).filter(|date| {
                self.month.is_none_or(|it| it == date.month())
                    && self.day.is_none_or(|it| it == date.day())
            }),
            None => NaiveDate::from_ymd_opt(year, self.month.unwrap_or(1), self.day.unwrap_or(1)),
        };
        let hour = match (self.is_afternoon, self.hour) {
            (Some(true), hour @ ..12) => hour + 12,
            (Some(false), 12) => 0,
            (_, hour) => hour,
        };
        let seconds = date?.and_hms_opt(hour, self.minute, self.second)?.and_utc().timestamp();
        DateTime::from_timestamp(seconds - self.offset, self.nanosecond)?.timestamp_nanos_opt()
    }
}
