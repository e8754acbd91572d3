//! `gatefold join`.

use std::path::Path;

use anyhow::bail;

use super::args::Join;
use super::{Verdict, console};
use crate::layout::join::Purpose;
use crate::report::{diff, file_counts, text};
use crate::store::{Lock, Transaction};
use crate::workspace::{Repository, Settings, Target};

pub fn run(arguments: &Join) -> anyhow::Result<Verdict> {
    let path = &arguments.path;
    if !path.is_dir() {
        bail!("{} is not a folder", path.display());
    }
    let _lock = (!arguments.diff).then(|| Lock::take(path)).transpose()?;
    let target = Target::read_leniently(Repository::around(path)?.member(path)?, None)?.whole()?;
    let Some(mut transaction) = joined(&target, path, &arguments.settings, Purpose::ForGood)?
    else {
        console::say("nothing was written");
        return Ok(Verdict::Failed);
    };
    if transaction.counts() != (0, 0) {
        transaction.disown()?;
    }
    if arguments.diff {
        console::print_verbatim(&diff::files(&transaction.differences()?))?;
    } else {
        transaction.commit()?;
        console::print((file_counts(transaction.counts()) + "\n").as_bytes())?;
    }
    Ok(Verdict::Done)
}

/// `None` after an error finding, which has then been shown.
pub fn joined(
    target: &Target,
    root: &Path,
    settings: &Settings,
    purpose: Purpose,
) -> anyhow::Result<Option<Transaction>> {
    let loaded = target.load(&settings.unsplit())?;
    let mut joined = loaded.join(purpose)?;
    joined.refuse_what_would_be_hidden(root, &target.input)?;
    console::log_problems(&joined.findings, &loaded.package);
    if joined.has_failed() {
        return Ok(None);
    }
    let fixes = joined.findings.iter().filter(|finding| finding.is_fix);
    fixes.for_each(|finding| console::log(&text::one_line(finding, &loaded.package)));
    Ok(Some(Transaction::in_place(root, &joined.files, &target.input)?))
}
