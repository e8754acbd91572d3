//! Sorts more records than should be held in memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Each takes a file descriptor.
const MOST_RUNS: usize = 64;

/// Records in their order.
type Run<T> = Box<dyn Iterator<Item = io::Result<T>> + Send>;

pub struct Sorter<T> {
    held: Vec<T>,
    most_held: usize,
    /// In temporary files, which have no name.
    runs: Vec<Run<T>>,
}

impl<T: Ord + Serialize + DeserializeOwned + Send + 'static> Sorter<T> {
    pub fn new(most_held: usize) -> Self {
        Self { held: Vec::new(), most_held, runs: Vec::new() }
    }

    pub fn add(&mut self, record: T) -> io::Result<()> {
        self.held.push(record);
        if self.held.len() >= self.most_held {
            let run = match self.runs.len() {
                MOST_RUNS.. => self.sorted()?,
                _ => self.take_held(),
            };
            self.runs.push(stored(run)?);
        }
        Ok(())
    }

    fn take_held(&mut self) -> Run<T> {
        self.held.sort_unstable();
        Box::new(std::mem::take(&mut self.held).into_iter().map(Ok))
    }

    /// Takes out all that has been added.
    pub fn sorted(&mut self) -> io::Result<Run<T>> {
        let (mut runs, mut heads) = (std::mem::take(&mut self.runs), BinaryHeap::new());
        runs.push(self.take_held());
        for (at, run) in runs.iter_mut().enumerate() {
            heads.extend(run.next().transpose()?.map(|record| Reverse((record, at))));
        }
        Ok(Box::new(std::iter::from_fn(move || {
            let Reverse((least, at)) = heads.pop()?;
            Some(runs[at].next().transpose().map(|next| {
                heads.extend(next.map(|record| Reverse((record, at))));
                least
            }))
        })))
    }
}

fn stored<T: Serialize + DeserializeOwned>(run: Run<T>) -> io::Result<Run<T>> {
    let mut file = BufWriter::new(tempfile::tempfile()?);
    for record in run {
        serde_json::to_writer(&mut file, &record?)?;
        file.write_all(b"\n")?;
    }
    let mut file = file.into_inner()?;
    file.rewind()?;
    Ok(Box::new(BufReader::new(file).lines().map(|line| Ok(serde_json::from_str(&line?)?))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_record_comes_back_in_order_however_many_files_it_takes() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [0, 1, 3, 4, 3 * MOST_RUNS + 2, 7 * MOST_RUNS] {
            let mut all: Vec<_> = (0..count).map(|_| format!("{}\n", random.u8(..))).collect();
            let mut sorter = Sorter::new(3);
            for record in &all {
                sorter.add(record.clone()).unwrap();
                assert!(sorter.held.len() < 3 && sorter.runs.len() <= MOST_RUNS);
            }
            all.sort();
            assert_eq!(sorter.sorted().unwrap().map(Result::unwrap).collect::<Vec<_>>(), all);
        }
    }
}
