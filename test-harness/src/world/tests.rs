use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

fn world(state: &Value) -> World {
    World::of_state(state.clone())
}

fn mask(first: &Value, second: &Value) -> Mask {
    let (first, second) = (world(first), world(second));
    Mask::default().widened([(&first, &second)].into_iter())
}

fn shape(state: &Value) -> Shape {
    Mask::default().shape(&world(state))
}

#[test]
fn what_differs_between_clean_runs_is_ignored_and_nothing_else() {
    let state =
        |key: &str, colour: &str, text: &str| json!({ "notes": { key: { "colour": colour, "text": text } } });
    let mask = mask(&state("xk", "red", "milk"), &state("qz", "blue", "milk"));
    let shape = |state| mask.shape(&world(&state));
    assert_eq!(shape(state("xk", "red", "milk")), shape(state("wv", "green", "milk")));
    assert_eq!(
        shape(state("xk", "red", "milk")).diff(&shape(state("xk", "red", "eggs"))),
        [r#"- /state/notes/*: {text: "milk"}"#, r#"+ /state/notes/*: {text: "eggs"}"#]
    );
}

#[test]
fn times_near_now_are_ignored_however_they_are_written() {
    let written = |time: jiff::Timestamp| {
        let stamped = format!("report-{}.md", time.strftime("%Y%m%d-%H%M%S"));
        json!([time.to_string(), time.as_millisecond(), time.as_second() as f64 + 0.5, { stamped: "x" }, format!("at {}", time.strftime("%H:%M"))])
    };
    let now = jiff::Timestamp::now();
    let after = |hours| shape(&written(now + jiff::SignedDuration::from_hours(hours)));
    assert_eq!(after(0), after(13));
    assert_ne!(after(0), after(24 * 30));
}

#[test]
fn a_second_attempt_may_leave_a_log_and_a_higher_count_but_no_twin() {
    let before = shape(&json!({ "tries": 4, "price": 7 }));
    let pending = shape(&json!({ "cards": [{ "text": "a", "status": "pending" }] }));
    let done = json!({ "text": "a", "status": "done" });
    let after = shape(&json!({ "tries": 5, "price": 9, "cards": [done] }));
    let judge = |tries: u32, price: u32, cards: Value| {
        let seen = shape(&json!({ "tries": tries, "price": price, "cards": cards, "failures": ["timeout"] }));
        let short = Shortfall::of(&seen, &before, std::slice::from_ref(&pending), &after);
        (short.missing.len(), short.duplicates.len())
    };
    assert_eq!(judge(6, 9, json!([done, { "text": "a", "status": "failed" }])), (0, 0));
    assert_eq!(judge(5, 9, json!([done, done])), (0, 1));
    assert_eq!(judge(5, 9, json!([done, { "text": "a", "status": "pending" }])), (0, 1));
    assert_eq!(judge(5, 11, json!([done])), (2, 0));
    assert_eq!(judge(5, 9, json!([])), (1, 0));
    assert_eq!(judge(5, 9, json!([{ "text": "a", "status": "pending" }])), (2, 0));
}

#[test]
fn a_failure_may_be_logged_beside_the_answers_but_not_as_one() {
    let asked = json!({ "role": "user", "text": "Why?" });
    let chat = |last: Value| shape(&json!({ "chat": [asked, last] }));
    let held = shape(&json!({ "chat": [asked] }));
    let after = chat(json!({ "role": "model", "text": "Because." }));
    let changes =
        |seen| overwritten(&seen, &Shape::EMPTY, &held, &after, |text| text.contains("Because"), |_| false);
    assert!(changes(held.clone()).is_empty());
    assert!(changes(chat(json!({ "role": "error", "text": "It failed." }))).is_empty());
    assert_eq!(
        changes(chat(json!({ "role": "model", "text": "It failed." }))),
        [r#"+ /state/chat/*/text: "It failed.""#]
    );
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-3..3).prop_map(Value::from),
        "[a-c]{0,2}".prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map("[a-d]", inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_two_clean_runs_agree_under_their_own_mask(first in any_json(), second in any_json()) {
        let mask = mask(&first, &second);
        prop_assert_eq!(mask.shape(&world(&first)), mask.shape(&world(&second)));
    }

    #[test]
    fn shapes_differ_exactly_when_their_diff_has_lines(first in any_json(), second in any_json()) {
        prop_assert_eq!(shape(&first) == shape(&second), shape(&first).diff(&shape(&second)).is_empty());
    }

    #[test]
    fn order_never_matters_and_a_twin_always_does(mut records in prop::collection::vec(any_json(), 1..5)) {
        records.push(json!({ "text": "mine" }));
        let after = shape(&json!(records));
        records.reverse();
        prop_assert!(Shortfall::of(&shape(&json!(records)), &Shape::EMPTY, &[], &after).is_none());
        records.push(json!({ "text": "mine" }));
        prop_assert_eq!(Shortfall::of(&shape(&json!(records)), &Shape::EMPTY, &[], &after).duplicates.len(), 1);
    }
}
