//! Whether an overlay or a chart has anything to do with Gatekeeper, told with no build.

use std::path::Path;

use ignore::WalkBuilder;

use crate::krm::helm;
use crate::workspace::build::{File, OverlayFiles};
use crate::workspace::chart;

/// The end of each of its groups. An application may name Gatekeeper too, but only as a neighbour.
const GROUP: &str = "gatekeeper.sh";
/// It counts where it can name a remote base or a dependency.
const NAME: &str = "gatekeeper";

pub fn mentions_gatekeeper(folder: &Path) -> bool {
    let says = |file: &File, word: &str| file.text().to_ascii_lowercase().contains(word);
    if !chart::is_at(folder) {
        let files = OverlayFiles::of(folder);
        return files.resources.iter().any(|it| says(it, GROUP))
            || files.changes.iter().any(|it| says(it, NAME));
    }
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).follow_links(true).filter_entry(|it| it.file_name() != ".git");
    walk.build().flatten().map(ignore::DirEntry::into_path).filter(|it| it.is_file()).any(|file| {
        match file.extension().and_then(|it| it.to_str()) {
            // What a packed subchart holds cannot be seen.
            Some("tgz") => true,
            Some("md") => false,
            _ => says(
                &File::text_only(&file),
                if file.ends_with(helm::CHART_FILE) { NAME } else { GROUP },
            ),
        }
    })
}
