//! Puts together the loose files of neighbouring folders, as a controller that is given their parent
//! would: as far up as no object is there twice, and no package lies between them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use crate::gatekeeper;
use crate::krm::Package;
use crate::workspace::Target;

type Folders = Vec<(PathBuf, Target)>;

/// Both sides get the same groups. `packages` are the places of all that is not loose.
pub fn gathered(sides: [Folders; 2], packages: &BTreeSet<PathBuf>) -> [Folders; 2] {
    let mut divided: HashSet<_> =
        packages.iter().flat_map(|place| place.ancestors()).map(Path::to_owned).collect();
    for side in &sides {
        let read: Vec<_> = side
            .iter()
            .filter_map(|(place, it)| Some((place, Package::read(&it.input).ok()?)))
            .collect();
        let mut homes = BTreeMap::<_, BTreeSet<&PathBuf>>::new();
        for (place, package) in &read {
            for (_, object) in package.objects().filter(|(_, object)| object.is_complete()) {
                homes.entry(gatekeeper::identity(object)).or_default().insert(place);
            }
        }
        // In their order, the two that share the longest path are neighbours.
        for places in homes.values() {
            for (a, b) in places.iter().zip(places.iter().skip(1)) {
                divided
                    .extend(a.ancestors().filter(|above| b.starts_with(above)).map(Path::to_owned));
            }
        }
    }
    sides.map(|side| {
        let mut groups = BTreeMap::<PathBuf, Target>::new();
        for (place, mut target) in side {
            let top = place
                .ancestors()
                .take_while(|above| !divided.contains(*above))
                .last()
                .unwrap_or(&place);
            match groups.get_mut(top) {
                Some(group) => group.input.sources.append(&mut target.input.sources),
                None => drop(groups.insert(top.to_owned(), target)),
            }
        }
        groups.values_mut().for_each(|it| it.input.sources.sort_by(|a, b| a.path.cmp(&b.path)));
        groups.into_iter().collect()
    })
}
