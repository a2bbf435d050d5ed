//! Measures `opkit verify` on the correct, faulty and innocent apps of `test-harness/corpus`.

mod entries;
mod judge;

use entries::{Entry, Kind};
use judge::{Verdict, judge};

/// Quick faults: one for each suite, then those that only a case of their own kind catches.
const SAMPLE: [&str; 23] = [
    "flashcards/operation-not-exported",
    "expenses/amount-sent-as-text",
    "expenses/result-breaks-its-schema",
    "journal/model-called-on-open",
    "release-notes/appends-then-records",
    "todo/double-click-deletes-the-next-row",
    "journal/alert-never-goes",
    "todo/conflict-overwrites",
    "flashcards/cancelled-is-unknown",
    "release-notes/project-text-as-html",
    "todo/key-renamed",
    "packing/qty-unsaved",
    "packing/untick-unsaved",
    "packing/remove-by-index",
    "recipes/favourite-not-loaded",
    "recipes/wipes-drink-first",
    "kitty/lock-left",
    "kitty/settle-wipes-new",
    "kitty/id-never-renewed",
    "corrector/code-span-injection",
    "corrector/error-injection",
    "debate/second-call-swallowed",
    "plants/attr-unescaped",
];

fn assert_judged_rightly(entries: impl Iterator<Item = Entry>) {
    for entry in entries {
        if let Verdict::Wrong(why) = judge(&entry, true) {
            panic!("{}: {why}", entry.id);
        }
    }
}

/// A fault that `check` finds would be caught for nothing, and flatter the score.
#[test]
fn every_patch_applies_and_gets_past_check() {
    for entry in entries::all() {
        assert_eq!(
            entry.kind == Kind::Fault,
            !entry.patch.suite.is_empty(),
            "{}: only faults name a suite",
            entry.id
        );
        let checked = opkit_builder::check(&entry.lay_out(true).path("app"));
        assert!(!checked.has_errors(), "{}: {:#?}", entry.id, checked.diagnostics);
    }
}

#[test]
fn correct_apps_pass() {
    assert_judged_rightly(entries::all().into_iter().filter(|entry| entry.kind == Kind::Correct));
}

#[test]
fn a_fault_for_each_suite_is_caught() {
    let sample: Vec<_> = entries::all().into_iter().filter(|entry| SAMPLE.contains(&&*entry.id)).collect();
    assert_eq!(sample.len(), SAMPLE.len());
    assert_judged_rightly(sample.into_iter());
}

#[test]
#[ignore = "takes many minutes; scripts/score-corpus runs it"]
fn score() {
    let filter = regex::Regex::new(&std::env::var("OPKIT_CORPUS").unwrap_or_default()).unwrap();
    let mut results = Vec::new();
    for (mode, with_scenarios) in [("written", true), ("found", false)] {
        for entry in entries::all() {
            let set = if entry.held_out { "held-out" } else { "first" };
            let label = format!("{mode} {set} {} {}", entry.id, entry.role());
            if !filter.is_match(&label) {
                continue;
            }
            let verdict = judge(&entry, with_scenarios);
            match &verdict {
                Verdict::Right => println!("right  {label}"),
                Verdict::Wrong(why) => println!("WRONG  {label}\n       {}\n       {why}", entry.patch.story),
            }
            results.push((entry, with_scenarios, matches!(verdict, Verdict::Right)));
        }
    }

    println!("\n{:36}{:>20}{:>20}", "", "written scenarios", "found scenarios");
    let mut shortfalls = Vec::new();
    for (title, kind, targets) in [
        ("faults caught", Kind::Fault, [95, 70]),
        ("correct apps passed", Kind::Correct, [100, 100]),
        ("innocent variants passed", Kind::Innocent, [100, 100]),
    ] {
        for (only_held_out, title) in [(false, title), (true, "  of which held out")] {
            print!("{title:36}");
            for (mode, target) in [true, false].into_iter().zip(targets) {
                let counted = results.iter().filter(|(entry, with_scenarios, _)| {
                    entry.kind == kind && *with_scenarios == mode && (entry.held_out || !only_held_out)
                });
                let (all, right) = (counted.clone().count(), counted.filter(|(.., right)| *right).count());
                let share = (100 * right).checked_div(all).map_or("-".into(), |share| format!("{share}%"));
                print!("{:>20}", format!("{right}/{all} {share:>4}"));
                if !only_held_out && 100 * right < target * all {
                    shortfalls.push(format!("{title}: {share}, below {target}%"));
                }
            }
            println!();
        }
    }
    assert!(!results.is_empty(), "the filter matches nothing");
    assert!(shortfalls.is_empty(), "{shortfalls:#?}");
}
