//! Shows the events of a deploy on stderr: a wait as a bar on a terminal, and all else as lines.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::console;
use crate::cluster::Event;
use crate::report::printable;

/// How often a log hears of a long run. A line for each page would flood it.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Progress {
    bar: RefCell<Option<ProgressBar>>,
    last_line: Cell<Option<Instant>>,
}

impl Progress {
    pub fn show(&self, event: &Event<'_>) {
        let mut bar = self.bar.borrow_mut();
        let (what, done, total) = match *event {
            Event::Progress { what, done, total } if done < total && console::may_draw() => {
                (what.to_string(), done, total)
            }
            Event::Judged { kind, done, total } if done < total && !console::may_draw() => {
                if self.last_line.get().is_none_or(|time| time.elapsed() >= LOG_INTERVAL) {
                    self.last_line.set(Some(Instant::now()));
                    console::say(&format!("  judged {done} of {total} objects of the kind {kind}"));
                }
                return;
            }
            Event::Judged { kind, done, total } if done < total => {
                (format!("{kind} objects judged"), done, total)
            }
            _ => {
                bar.take().inspect(ProgressBar::finish_and_clear);
                return console::say(&event.to_string());
            }
        };
        let bar = bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("  {bar:30} {pos} of {len} {msg} ({elapsed})");
            ProgressBar::no_length()
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        });
        bar.set_message(printable(&what).into_owned());
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    }
}
