//! What a body, and so each of its reads, depends on.

use crate::engine::reads::KindTest;

#[derive(Clone, Default)]
pub struct Conditions {
    pub kinds: KindTest,
    /// Whether it fails with no operation and no user.
    pub needs_a_request: bool,
    /// The reads that no test of the kind is known to guard so far, by their index.
    pub unguarded: Vec<usize>,
}

impl Conditions {
    /// `is_needed` says that the body fails unless `test` holds.
    pub fn test_kind(&mut self, test: KindTest, is_needed: bool) {
        match test {
            KindTest::OneOf(_) if is_needed => self.kinds = test,
            KindTest::None => {}
            _ if self.kinds == KindTest::None => self.kinds = KindTest::Other,
            _ => {}
        }
    }

    /// Adds those of a rule that the body uses.
    pub fn and(&mut self, rule: &Self, is_needed: bool) {
        self.test_kind(rule.kinds.clone(), is_needed);
        self.needs_a_request |= rule.needs_a_request && is_needed;
        self.unguarded.extend(&rule.unguarded);
    }

    /// Those of a rule with both bodies.
    pub fn or(self, other: Self) -> Self {
        let kinds = match (self.kinds, other.kinds) {
            (KindTest::None, KindTest::None) => KindTest::None,
            (KindTest::OneOf(some), KindTest::OneOf(more)) => {
                let mut all = [some, more].concat();
                all.sort();
                all.dedup();
                KindTest::OneOf(all)
            }
            _ => KindTest::Other,
        };
        let needs_a_request = self.needs_a_request && other.needs_a_request;
        Self { kinds, needs_a_request, unguarded: [self.unguarded, other.unguarded].concat() }
    }
}
