//! Which cases are played: `--suite`, `--case` and `--shard`.

use std::str::FromStr;

use globset::{Glob, GlobMatcher};
use sha2::{Digest, Sha256};

use crate::suites;

pub fn suite_names() -> impl Iterator<Item = &'static str> {
    suites::ALL.iter().map(|suite| suite.name)
}

/// Patterns for case ids. `*` also crosses `/`, and an id's beginning stands for all below it.
#[derive(Debug, Clone, Default)]
pub struct Globs(Vec<GlobMatcher>);

impl Globs {
    pub fn new(patterns: &[String]) -> Result<Self, globset::Error> {
        patterns
            .iter()
            .map(|pattern| Ok(Glob::new(pattern)?.compile_matcher()))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|matcher| matcher.glob().glob())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, id: &str) -> bool {
        let is_below = |pattern: &str| {
            id.strip_prefix(pattern).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.0.iter().any(|matcher| matcher.is_match(id)) || self.patterns().any(is_below)
    }
}

/// One of `count` parts, counting from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    /// A case's shard depends on its id alone, so it stays put as others come and go.
    pub fn has(self, id: &str) -> bool {
        let hash = Sha256::digest(id).iter().take(8).fold(0, |hash, &byte| hash << 8 | u64::from(byte));
        hash % self.count == self.index - 1
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts =
            text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let shard = parts.map(|(index, count)| Self { index, count });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("expected I/N with I from 1 to N, such as 2/4")
    }
}

#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// None means all, as it does for `cases`.
    pub suites: Vec<String>,
    pub cases: Globs,
    pub shard: Option<Shard>,
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.suites.is_empty() && self.cases.is_empty() && self.shard.is_none_or(|shard| shard.count == 1)
    }

    /// Whether the case is asked for, in whichever shard.
    pub(crate) fn names(&self, id: &str) -> bool {
        let suite = id.split('/').next().unwrap_or_default();
        (self.suites.is_empty() || self.suites.iter().any(|named| named == suite))
            && (self.cases.is_empty() || self.cases.matches(id))
    }

    pub(crate) fn has(&self, id: &str) -> bool {
        self.names(id) && self.shard.is_none_or(|shard| shard.has(id))
    }

    /// Whether any selected case could need the scenario's clean run.
    pub(crate) fn may_need(&self, scenario: &str) -> bool {
        let concerns = |pattern: &str| match pattern.split('/').collect::<Vec<_>>()[..] {
            [suites::OPEN, ..] => false,
            ["operations" | "two-views" | "stale-reply" | suites::UPGRADE, ..] | [_] | [] => true,
            [suite, named, ..] => named == scenario || [suite, named].concat().contains(['*', '?', '[', '{']),
        };
        self.suites != [suites::OPEN] && (self.cases.is_empty() || self.cases.patterns().any(concerns))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn each_case_is_in_exactly_one_shard(id in ".*", count in 1..9u64) {
            prop_assert_eq!((1..=count).filter(|&index| Shard { index, count }.has(&id)).count(), 1);
        }
    }

    #[test]
    fn a_pattern_takes_in_all_below_it() {
        let globs = Globs::new(&["restart/add".into(), "*/held".into()]).unwrap();
        assert!(globs.matches("restart/add/2/save/open") && globs.matches("duplicate-click/add/2/held"));
        assert!(!globs.matches("restart/add-two/2/save/open"));
    }
}
