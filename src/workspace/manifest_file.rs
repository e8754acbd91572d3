//! Tells a manifest from the other YAML and JSON of a repository.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use memchr::memmem;

use super::read::read_file;
use crate::krm::{RelPath, Source, kptfile, kustomization};
use crate::secrets;
use crate::yaml::Tolerance;

/// A larger file is searched for a sign of Kubernetes before it is parsed.
const LARGE: u64 = 1 << 20;
/// A larger file is judged by its start.
const SEARCHABLE: u64 = 1 << 30;

pub fn has_manifest_name(path: &RelPath) -> bool {
    let name = path.file_name();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
        || name == kptfile::FILE_NAME
        || kustomization::FILE_NAMES.contains(&name)
}

/// `None` for a file that shows no sign of being a manifest, and is too large or too odd to parse.
pub fn parse(
    file: &Path,
    label: String,
    path: &RelPath,
    tolerance: Tolerance,
) -> anyhow::Result<Option<Source>> {
    let is_kustomization = kustomization::FILE_NAMES.contains(&path.file_name());
    if !is_kustomization && is_large_data(file).unwrap_or(false) {
        return Ok(None);
    }
    let tolerance = if is_kustomization { Tolerance::None } else { tolerance };
    match Source::parse_with(label, Some(path.clone()), read_file(file)?, tolerance) {
        Ok(source) => {
            if is_kustomization {
                secrets::learn_generator_files(&source.tree, file);
            }
            Ok(Some(source))
        }
        Err(error) if is_kustomization || !error.is_foreign => Err(error.into()),
        Err(_) => Ok(None),
    }
}

fn is_large_data(file: &Path) -> io::Result<bool> {
    const SIGNS: [&[u8]; 3] = [b"apiversion", b"a\0p\0i\0v\0e\0r\0s\0i\0o\0n", b"\nkind:"];
    const OVERLAP: usize = 32;
    let size = file.metadata()?.len();
    if size <= LARGE {
        return Ok(false);
    }
    let (mut file, mut window) = (File::open(file)?, b"\n".to_vec());
    while file.by_ref().take(LARGE).read_to_end(&mut window)? > 0 {
        window.make_ascii_lowercase();
        if SIGNS.iter().any(|sign| memmem::find(&window, sign).is_some()) {
            return Ok(false);
        }
        if size > SEARCHABLE {
            // A hole at the start says nothing of what follows.
            return Ok(window[1..].iter().any(|&byte| byte != 0));
        }
        window.drain(..window.len().saturating_sub(OVERLAP));
    }
    Ok(true)
}
