//! `gatefold audit`.

use anyhow::{Context, bail};

use super::args::{Audit, DiffFormat};
use super::connection::Connection;
use super::listeners::Console;
use super::test::{graphs, warn_of_repeats};
use super::{Verdict, console};
use crate::cluster::Session;
use crate::finding::RuleId;
use crate::forecast::{Overlay, audit};
use crate::printable::printable_lines;
use crate::report::audit::{Ledger, json, markdown, text};
use crate::testing::Packages;
use crate::workspace::commands;

pub fn run(Audit { path, format, cluster, settings }: &Audit) -> anyhow::Result<Verdict> {
    let targets = commands::policies_to_judge(path.as_slice(), settings, &mut Console)?;
    let loaded = commands::load_to_judge(&targets, settings)?;
    let packages = Packages::new(&graphs(&loaded));
    warn_of_repeats(&packages);
    if let Some(path) = path.as_ref().filter(|_| !packages.has_constraints()) {
        bail!("found no constraint in {}", path.display());
    }
    let config = loaded.first().map_or_else(|| settings.alone(), |it| Ok(it.config.clone()))?;
    let overlay = Overlay::new(&packages, &config);
    let checks_enforcement = !config.ignore.contains(&RuleId::NotEnforced);

    let mut ledger = Ledger::default();
    let work = async |session: &Session<'_>| {
        let note = &mut |object: &_, workload: &_, offences| ledger.add(object, workload, offences);
        audit(session, &overlay, checks_enforcement, note).await
    };
    let Some(found) = Connection::new(cluster).session(None, work)? else {
        return Ok(Verdict::Undecided);
    };
    let colour = console::stdout_has_colour();
    let written = console::stream_escaped(|stdout| {
        let mut print = |lines: &str| stdout.write_all(printable_lines(lines).as_bytes());
        match format {
            DiffFormat::Text => text(&found, ledger, colour, &mut print),
            DiffFormat::Markdown => print(&markdown(&found, ledger)?),
            DiffFormat::Json => json(&found, ledger, stdout),
        }
    });
    written.context("cannot write the report, or its temporary files")?;
    match () {
        () if found.has_denials || !found.enforcement.problems.is_empty() => Ok(Verdict::Failed),
        () if !found.gaps.is_empty() => {
            bail!("not everything could be judged, so there may be more")
        }
        () if found.constraints.is_empty() => bail!("found no constraint to audit by"),
        () => Ok(Verdict::Done),
    }
}
