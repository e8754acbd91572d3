//! Tells the user how far a wait has come: a bar on a terminal, plain lines elsewhere.

use std::io::{self, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressStyle};

use crate::printable::printable;

/// A closed stderr must not stop a deploy halfway.
pub fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

pub struct Meter {
    bar: Option<ProgressBar>,
    what: &'static str,
    total: usize,
    done: Option<usize>,
}

impl Meter {
    pub fn new(what: &'static str, total: usize) -> Self {
        let bar = io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{bar:30} {pos} of {len} {msg} ({elapsed})");
            ProgressBar::new(total as u64)
                .with_message(what)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        });
        Self { bar, what, total, done: None }
    }

    pub fn set(&mut self, done: usize) {
        match &self.bar {
            Some(bar) => bar.set_position(done as u64),
            None if self.done != Some(done) => {
                say(&format!("{done} of {} {}", self.total, self.what))
            }
            None => {}
        }
        self.done = Some(done);
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.abandon();
            say("");
        }
    }
}
