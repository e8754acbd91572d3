//! Shows the events of a deploy on stderr: a wait as a bar on a terminal, and all else as lines.

use std::cell::RefCell;
use std::io::{self, IsTerminal};

use indicatif::{ProgressBar, ProgressStyle};

use super::console;
use crate::deploy::run::Event;

#[derive(Default)]
pub struct Progress {
    bar: RefCell<Option<ProgressBar>>,
}

impl Progress {
    pub fn show(&self, event: &Event<'_>) {
        let mut bar = self.bar.borrow_mut();
        match *event {
            Event::Progress { what, done, total } if done < total && io::stderr().is_terminal() => {
                let bar = bar.get_or_insert_with(|| {
                    let style =
                        ProgressStyle::with_template("  {bar:30} {pos} of {len} {msg} ({elapsed})");
                    ProgressBar::no_length()
                        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                });
                bar.set_message(what.to_string());
                bar.set_length(total as u64);
                bar.set_position(done as u64);
            }
            _ => {
                bar.take().inspect(ProgressBar::finish_and_clear);
                console::say(&event.to_string());
            }
        }
    }
}
