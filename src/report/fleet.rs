//! The report of one cluster, or those of a fleet with one table by cluster.

use std::io::{self, Write};

use serde::Serialize;

use super::json::{self, Lazy};
use super::layout::{self, COMMENT_BYTES, Entry, Print};
use super::printable;
use super::table::Table;
use crate::deploy::Failure;
use crate::operations::{Ending, ErrorFindings, LeftInForce, Outcomes, Place, Row, Standing};

/// A cluster's share of a comment is not worth having below this.
const LEAST_BYTES: usize = 2000;

/// What fills one row of the table.
pub trait Cells {
    /// They stand between the package and the result.
    const TITLES: &[&str];
    fn figures(&self) -> Vec<usize>;
    fn result(&self) -> String;
}

/// What a command says to a person of one cluster.
pub trait Readable: Cells {
    const COMMAND: &str;
    fn text(self, colour: bool, print: Print<'_>) -> io::Result<()>;
    /// Goes on from `head`.
    fn markdown(self, head: String, most_bytes: usize) -> io::Result<String>;
}

/// And what it says to a program.
pub trait Serial {
    /// An object.
    fn json(self) -> io::Result<impl Serialize>;
}

impl Cells for Standing {
    const TITLES: &[&str] = &[];

    fn figures(&self) -> Vec<usize> {
        Vec::new()
    }

    fn result(&self) -> String {
        self.to_string()
    }
}

pub fn text<R: Readable>(outcomes: Outcomes<R>, colour: bool, print: Print<'_>) -> io::Result<()> {
    let rows = match outcomes {
        Outcomes::One(only) => return only.text(colour, print),
        Outcomes::Several(rows) => rows,
    };
    let table = table_text(&rows);
    for Row { place, ending } in rows {
        if let Ending::Done(report) = ending {
            print(&heading(&place, colour))?;
            report.text(colour, print)?;
            print("\n")?;
        }
    }
    print(&table)
}

pub fn heading(place: &Place, colour: bool) -> String {
    layout::heading(&format!("== {}", title(place).line(str::to_owned)), colour)
}

pub fn table_text<R: Cells>(rows: &[Row<R>]) -> String {
    table(rows).text()
}

pub fn markdown<R: Readable>(outcomes: Outcomes<R>) -> io::Result<String> {
    let mut out = format!("## gatefold {}\n\n", R::COMMAND);
    let rows = match outcomes {
        Outcomes::One(only) => return only.markdown(out, COMMENT_BYTES),
        Outcomes::Several(rows) => rows,
    };
    out += &table(&rows).markdown(COMMENT_BYTES / 2);
    let mut left = rows.iter().filter(|row| row.ending.done().is_some()).count();
    for Row { place, ending } in rows {
        let Ending::Done(report) = ending else { continue };
        let room = COMMENT_BYTES.saturating_sub(out.len());
        if room < LEAST_BYTES {
            return Ok(format!("{out}\nThe text format has the reports of the other {left}.\n"));
        }
        let head = format!("\n## {}\n\n", title(&place).line(layout::code));
        out += &report.markdown(head, LEAST_BYTES.max(room / left))?;
        left -= 1;
    }
    Ok(out)
}

pub fn json<R: Serial>(outcomes: Outcomes<R>, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Clusters<L> {
        clusters: L,
    }
    #[derive(Serialize)]
    struct Cluster<T> {
        context: String,
        package: Option<String>,
        error: Option<String>,
        #[serde(flatten)]
        report: Option<T>,
    }
    let rows = match outcomes {
        Outcomes::One(only) => return Ok(only.json()?.serialize(&mut json::serializer(out, 2))?),
        Outcomes::Several(rows) => rows,
    };
    let clusters = rows.into_iter().map(|Row { place: Place { context, package }, ending }| {
        let error = ending.error().map(message);
        let report = if let Ending::Done(report) = ending { Some(report.json()?) } else { None };
        Ok(Cluster { context, package, error, report })
    });
    Ok(Clusters { clusters: Lazy::new(clusters) }.serialize(&mut json::serializer(out, 4))?)
}

/// Why the work on a package has ended. It is safe to print, and may have several lines.
pub fn message(error: &anyhow::Error) -> String {
    match error.downcast_ref::<Failure>() {
        Some(failure) => failure.to_string(),
        None => printable(&format!("{error:#}")).into_owned(),
    }
}

fn title(Place { context, package }: &Place) -> Entry {
    let entry = Entry::at(0).quoted(context);
    package.iter().fold(entry, |entry, package| entry.own(": ").quoted(package))
}

fn table<R: Cells>(rows: &[Row<R>]) -> Table {
    let has_packages = rows.iter().any(|row| row.place.package.is_some());
    let titles = ["Cluster", "Package"].into_iter().take(1 + usize::from(has_packages));
    let rows = rows.iter().map(|Row { place, ending }| {
        let names = [&place.context].into_iter().chain(&place.package);
        let figures = ending.done().map(R::figures).unwrap_or_default();
        let figures = (0..R::TITLES.len())
            .map(|at| Entry::at(0).own(figures.get(at).map_or("-".to_owned(), usize::to_string)));
        let result = match ending {
            Ending::Done(report) => Entry::at(0).own(report.result()),
            Ending::Stopped(error) => failure(error),
            Ending::NotStarted => Entry::at(0).own("not started: it is as it was"),
        };
        names.map(|it| Entry::at(0).quoted(it)).chain(figures).chain([result]).collect()
    });
    let titles = titles.chain(R::TITLES.iter().copied()).chain(["Result"]);
    Table { titles: titles.collect(), rows: rows.collect() }
}

/// In one line. The whole of it has been said on stderr.
fn failure(error: &anyhow::Error) -> Entry {
    let lead =
        if error.is::<ErrorFindings>() { "failed with error findings: " } else { "failed: " };
    let message = message(error);
    let first = message.lines().next().unwrap_or_default();
    let entry = Entry::at(0).own(lead).quoted(first.trim_end_matches(':'));
    let left = error.downcast_ref::<LeftInForce>();
    left.iter().fold(entry, |entry, left| entry.own(format!("; {left}")))
}
