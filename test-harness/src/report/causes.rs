//! Which findings have one cause, and the one diagnostic that stands for them.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};
use opkit_sdk_schema::Diagnostic;
use opkit_sdk_schema::words::count;

use super::{CaseResult, Status};

/// Findings of one kind at this many different actions come from code that the actions share.
const FEWEST_SHARING: usize = 3;
const MOST_CASES_NAMED: usize = 3;
const MOST_PLACES_NAMED: usize = 8;

/// Where a finding shows. Those of one code in one place have one cause.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// A step that does something, in words.
    Action(String),
    Other(String),
}

/// A diagnostic of a case.
pub(super) struct Occurrence<'c> {
    pub case: &'c CaseResult,
    /// The case's index among those given, and the diagnostic's within the case.
    pub index: (usize, usize),
    pub diagnostic: &'c Diagnostic,
    place: &'c Place,
}

/// The cases' diagnostics by cause, each group led by its first error.
pub(super) fn by_cause<'c>(cases: impl IntoIterator<Item = &'c CaseResult>) -> Vec<Vec<Occurrence<'c>>> {
    let mut all = Vec::new();
    for (index, case) in cases.into_iter().enumerate() {
        let found = case.diagnostics.iter().zip(&case.places).enumerate();
        all.extend(found.map(|(nth, (diagnostic, place))| Occurrence {
            case,
            index: (index, nth),
            diagnostic,
            place,
        }));
    }
    let is_failed_action =
        |one: &Occurrence| matches!(one.place, Place::Action(_)) && one.diagnostic.is_error();
    let mut actions: HashMap<_, HashSet<_>> = HashMap::new();
    for one in all.iter().filter(|one| is_failed_action(one)) {
        actions.entry(&one.diagnostic.code).or_default().insert(one.place);
    }
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for one in all {
        let code = &one.diagnostic.code;
        let is_shared = actions
            .get(code)
            .is_some_and(|places| places.len() >= FEWEST_SHARING && places.contains(one.place));
        groups.entry((code, (!is_shared).then_some(one.place))).or_default().push(one);
    }
    groups.values_mut().for_each(|group| group.sort_by_key(|one| !one.diagnostic.is_error()));
    groups.into_values().collect()
}

/// One diagnostic for each cause: that of its first case, naming the others.
pub(crate) fn group(cases: &[CaseResult]) -> Vec<Diagnostic> {
    let groups = by_cause(cases.iter().filter(|case| case.status != Status::Allowed));
    let mut grouped: Vec<_> = groups.iter().map(|group| summed_up(&group[0], &group[1..])).collect();
    // Errors come last, where a terminal leaves them in view.
    grouped.sort_by_key(Diagnostic::is_error);
    grouped
}

fn summed_up(first: &Occurrence, others: &[Occurrence]) -> Diagnostic {
    let mut diagnostic = first.diagnostic.clone();
    if others.is_empty() || !diagnostic.is_error() || diagnostic.blames_machine() {
        return diagnostic;
    }
    let hint = diagnostic.hint.get_or_insert_default();
    let elsewhere = others.iter().filter_map(|other| match other.place {
        Place::Action(action) if other.place != first.place => Some(action.as_str()),
        _ => None,
    });
    let elsewhere: IndexSet<_> = elsewhere.collect();
    if !elsewhere.is_empty() {
        write!(hint, "\nThe same goes for: {}", first_few(elsewhere.into_iter(), MOST_PLACES_NAMED)).ok();
    }
    let ids = first_few(others.iter().map(|other| other.case.id.as_str()), MOST_CASES_NAMED);
    write!(hint, "\nAlso fails {}: {ids}", count(others.len(), "other case")).ok();
    diagnostic
}

fn first_few<'t>(mut texts: impl Iterator<Item = &'t str>, most: usize) -> String {
    let mut named: Vec<_> = texts.by_ref().take(most).collect();
    named.extend(texts.next().map(|_| "…"));
    named.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failing(code: &'static str, action: &str) -> CaseResult {
        CaseResult {
            diagnostics: vec![Diagnostic::error(code, action)],
            places: vec![Place::Action(action.into())],
            ..CaseResult::new(format!("suite/{action}"), Status::Failed)
        }
    }

    #[test]
    fn a_third_action_that_fails_alike_makes_one_finding_of_all() {
        let mut cases =
            vec![failing("verify/stuck", "a"), failing("verify/stuck", "a"), failing("verify/stuck", "b")];
        cases.push(failing("verify/lost-update", "c"));
        assert_eq!(group(&cases).len(), 3);

        cases.push(failing("verify/stuck", "c"));
        let hints: Vec<_> = group(&cases).into_iter().map(|finding| finding.hint).collect();
        let shared = "\nThe same goes for: b, c\nAlso fails 3 other cases: suite/a, suite/b, suite/c";
        assert_eq!(hints, [Some(shared.into()), None]);
    }
}
