//! A table as text, and as Markdown.

use super::layout::{Entry, code};

pub struct Table {
    pub titles: Vec<&'static str>,
    pub rows: Vec<Vec<Entry>>,
}

impl Table {
    pub fn text(&self) -> String {
        let titles = self.titles.iter().map(|title| title.to_uppercase()).collect();
        let rows =
            self.rows.iter().map(|row| row.iter().map(|it| it.line(str::to_owned)).collect());
        let rows: Vec<Vec<String>> = [titles].into_iter().chain(rows).collect();
        let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.titles.len()).map(width).collect();
        let lines = rows.iter().map(|row| {
            let cells = row.iter().zip(&widths).map(|(cell, width)| {
                format!("{cell}{}  ", " ".repeat(width - cell.chars().count()))
            });
            format!("{}\n", cells.collect::<String>().trim_end())
        });
        lines.collect()
    }

    pub fn markdown(&self, most_bytes: usize) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut out = line(self.titles.iter().map(|it| (*it).to_owned()).collect());
        out += &line(self.titles.iter().map(|_| "---".to_owned()).collect());
        for (at, row) in self.rows.iter().enumerate() {
            // A bar ends a cell even inside a code span.
            let row = line(row.iter().map(|cell| cell.line(code).replace('|', "\\|")).collect());
            if out.len() + row.len() > most_bytes {
                return format!(
                    "{out}\nand {} more, which the text format has\n",
                    self.rows.len() - at
                );
            }
            out += &row;
        }
        out
    }
}
