//! The names of apps' tools, within what every model API accepts.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

const MOST_CHARS: usize = 64;

/// An app's id and one of its operations, or `None` for the tool that opens it.
pub type Subject<'a> = (&'a str, Option<&'a str>);

/// `ID__OPERATION` for each. A name that is too long or that two would share ends in a hash instead,
/// so that no name ever passes from one app to another.
pub fn assign(subjects: &[Subject<'_>]) -> Vec<String> {
    let plain = |(id, operation): &Subject<'_>| {
        let name = format!("{id}__{}", operation.unwrap_or("open"));
        name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
    };
    let is_reserved = |(_, operation): &Subject<'_>| *operation == Some("open");
    let mut claims = HashMap::<String, usize>::new();
    for subject in subjects.iter().filter(|subject| !is_reserved(subject)) {
        *claims.entry(plain(subject)).or_default() += 1;
    }
    let name = |subject: &Subject<'_>| {
        let name = plain(subject);
        if name.len() <= MOST_CHARS && !is_reserved(subject) && claims[&name] == 1 {
            return name;
        }
        let hash = xxh3_64(format!("{} {}", subject.0, subject.1.unwrap_or_default()).as_bytes()) >> 24;
        format!("{}_{hash:010x}", &name[..name.len().min(MOST_CHARS - 11)])
    };
    subjects.iter().map(name).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn ordinary_names_are_plain() {
        let names = assign(&[
            ("local.my-notes", None),
            ("local.my-notes", Some("add.note")),
            ("local.my-notes", Some("open")),
        ]);
        assert_eq!(names[..2], ["local_my-notes__open", "local_my-notes__add_note"]);
        assert!(names[2].starts_with("local_my-notes__open_"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn names_are_legal_and_distinct(
            owned in prop::collection::hash_set(("a[._]{0,2}(x{60})?", prop::option::of("open|[a._]{1,3}")), 0..30),
        ) {
            let subjects: Vec<Subject> = owned.iter().map(|(id, operation)| (id.as_str(), operation.as_deref())).collect();
            let names = assign(&subjects);
            prop_assert_eq!(names.iter().collect::<HashSet<_>>().len(), subjects.len());
            prop_assert!(names.iter().all(|name| name.len() <= MOST_CHARS && !name.contains('.')));
        }
    }
}
