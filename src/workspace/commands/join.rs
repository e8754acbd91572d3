//! `join`: undoes the split on disk.

use std::path::Path;

use anyhow::bail;

use crate::layout::join::Purpose;
use crate::store::{Lock, Transaction};
use crate::workspace::{Listener, Settings, Target};

/// What was written, or with `is_preview` would be. `None` after an error finding.
pub fn join(
    path: &Path,
    is_preview: bool,
    settings: &Settings,
    listener: &mut dyn Listener,
) -> anyhow::Result<Option<Transaction>> {
    if !path.is_dir() {
        bail!("{} is not a folder", path.display());
    }
    let _lock = (!is_preview).then(|| Lock::take(path)).transpose()?;
    let target = Target::at(path)?.whole()?;
    let Some(mut transaction) = joined(&target, path, settings, Purpose::ForGood, listener)? else {
        return Ok(None);
    };
    if transaction.counts() != (0, 0) {
        transaction.disown()?;
    }
    if !is_preview {
        transaction.commit()?;
    }
    Ok(Some(transaction))
}

/// `None` after an error finding.
pub(super) fn joined(
    target: &Target,
    root: &Path,
    settings: &Settings,
    purpose: Purpose,
    listener: &mut dyn Listener,
) -> anyhow::Result<Option<Transaction>> {
    let loaded = target.load(&settings.unsplit())?;
    let mut joined = loaded.join(purpose)?;
    joined.refuse_what_would_be_hidden(root, &target.input)?;
    listener.findings(&joined.findings, &loaded.package);
    if joined.has_failed() {
        return Ok(None);
    }
    let fixes = joined.findings.iter().filter(|finding| finding.is_fix);
    fixes.for_each(|fix| listener.fix(fix, &loaded.package));
    Ok(Some(Transaction::in_place(root, &joined.files, &target.input)?))
}
