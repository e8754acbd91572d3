//! Finds the name that a misspelt one most likely means, without comparing every pair.

use std::cell::OnceCell;
use std::hash::BuildHasher;

/// Longer than any name that Kubernetes accepts for a kind.
const LONGEST: usize = 64;

/// This many names are compared sooner than they are indexed.
const FEW: usize = 128;

pub struct NearMisses<'a> {
    names: Vec<(String, &'a str)>,
    /// Two names within n typos share a spelling once n letters are dropped from each.
    /// These are the hashes of those spellings, sorted, for n of 0, 1 and 2.
    indexes: [OnceCell<Vec<(u64, usize)>>; 3],
}

impl<'a> NearMisses<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let names = names.into_iter().filter(|name| name.len() <= LONGEST);
        let mut names: Vec<_> = names.map(|name| (name.to_lowercase(), name)).collect();
        names.sort_unstable();
        names.dedup();
        Self { names, indexes: Default::default() }
    }

    /// The closest name that `accept`s, ignoring case. Short names get fewer typos.
    pub fn closest(&self, name: &str, accept: impl Fn(&str) -> bool) -> Option<&'a str> {
        let name = Some(name).filter(|name| name.len() <= LONGEST)?.to_lowercase();
        (0..=(name.len() / 4).min(2)).find_map(|typos| {
            let candidates = self.candidates(&name, typos);
            let mut candidates = candidates.into_iter().map(|at| &self.names[at]);
            let found = candidates.find(|(lower, known)| {
                accept(known) && strsim::osa_distance(lower, &name) <= typos
            });
            found.map(|(_, known)| *known)
        })
    }

    fn candidates(&self, name: &str, typos: usize) -> Vec<usize> {
        if self.names.len() <= FEW {
            let is_close = |at: &usize| self.names[*at].0.len().abs_diff(name.len()) <= typos;
            return (0..self.names.len()).filter(is_close).collect();
        }
        let index = self.indexes[typos].get_or_init(|| self.build_index(typos));
        let mut candidates = Vec::new();
        for_each_spelling(&mut name.as_bytes().to_vec(), 0, typos, &mut |hash| {
            let sharing = &index[index.partition_point(|entry| entry.0 < hash)..];
            candidates
                .extend(sharing.iter().take_while(|entry| entry.0 == hash).map(|entry| entry.1));
        });
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    fn build_index(&self, typos: usize) -> Vec<(u64, usize)> {
        let mut index = Vec::new();
        for (at, (name, _)) in self.names.iter().enumerate() {
            for_each_spelling(&mut name.clone().into_bytes(), 0, typos, &mut |hash| {
                index.push((hash, at))
            });
        }
        index.sort_unstable();
        index.dedup();
        index
    }
}

fn for_each_spelling(name: &mut Vec<u8>, from: usize, drops: usize, visit: &mut impl FnMut(u64)) {
    visit(foldhash::quality::FixedState::default().hash_one(&name));
    for at in (from..name.len()).filter(|_| drops > 0) {
        let letter = name.remove(at);
        for_each_spelling(name, at, drops - 1, visit);
        name.insert(at, letter);
    }
}

#[cfg(test)]
mod tests {
    use super::NearMisses;

    #[test]
    fn finds_up_to_two_typos_and_prefers_fewer() {
        let many: Vec<_> = (0..=super::FEW).map(|number| number.to_string()).collect();
        for others in [&many[..], &[]] {
            let own = ["RequiredLabels", "RequiredLabelSet", "Tag"].into_iter();
            assert_finds(&NearMisses::new(own.chain(others.iter().map(String::as_str))));
        }
    }

    fn assert_finds(names: &NearMisses<'_>) {
        for typo in
            ["requiredlabels", "RequiredLabel", "RequiredLables", "RquiredLbels", "XequiredLabelz"]
        {
            assert_eq!(names.closest(typo, |_| true), Some("RequiredLabels"), "{typo}");
        }
        assert_eq!(names.closest("RequiredProbes", |_| true), None);
        assert_eq!(names.closest("Tab", |_| true), None);
    }
}
