//! Replies for an app that wants a certain form from the model, and says so only in its prompt.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::world::mentions;

const REPLY: &str = "Willow compass";

/// Entries for a scenario's `model` that might satisfy the prompt, the likeliest first.
/// `known` are texts that differ from one call to the next.
pub(super) fn guesses(prompt: &str, known: &[String]) -> Vec<Value> {
    let is_fixed = |word: &&str| known.iter().all(|text| !text.split(' ').any(|part| word.contains(part)));
    let opening: Vec<_> = prompt.trim_start().lines().next().unwrap_or_default().split(' ').collect();
    let when = opening.into_iter().take_while(is_fixed).take(8).collect::<Vec<_>>().join(" ");
    let mut replies = Vec::new();
    if mentions(prompt, "json") {
        let record = example_in(prompt, known).unwrap_or_else(|| record_of_keys(prompt));
        let is_list = mentions(prompt, "array") || mentions(prompt, "list");
        replies.push(record.clone());
        if !record.is_array() {
            replies.insert(usize::from(!is_list), json!([record]));
        }
        replies.push(json!([REPLY]));
        replies.retain(|reply| ![json!({}), json!([{}])].contains(reply));
    }
    replies.extend(choice_in(prompt).map(Value::from));
    replies.extend([json!(format!("{REPLY}: yes")), json!("3")]);
    replies.into_iter().map(|reply| json!({ "when": when, "reply": reply })).collect()
}

/// The first JSON that the prompt shows, with a marker for each blank in it.
fn example_in(prompt: &str, known: &[String]) -> Option<Value> {
    static BLANKS: LazyLock<[(Regex, String); 4]> = LazyLock::new(|| {
        [
            (r",\s*(\.\.\.|…)\s*([\]}])", "$2".to_owned()),
            (r"([:\[]\s*)<?(int|integer|number|float)\b>?", "${1}3".to_owned()),
            (r"([:\[]\s*)(\.\.\.|…|str(ing)?\b|<[^>]*>)", format!("$1\"{REPLY}\"")),
            (r#""(\.\.\.|…|string|<[^>"]*>)""#, format!("\"{REPLY}\"")),
        ]
        .map(|(pattern, filling)| (Regex::new(pattern).expect("the pattern is valid"), filling))
    });
    let filled = BLANKS
        .iter()
        .fold(prompt.to_owned(), |text, (blank, filling)| blank.replace_all(&text, filling).into());
    let mut values = filled.match_indices(['{', '[']).take(50).filter_map(|(at, _)| {
        serde_json::Deserializer::from_str(&filled[at..]).into_iter::<Value>().next()?.ok()
    });
    values.find(|value| known.iter().all(|text| !value.to_string().contains(text)))
}

/// An object with the keys that the prompt quotes or lists.
fn record_of_keys(prompt: &str) -> Value {
    static KEYS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"["'`]([a-z_]+)["'`]|(?:keys?|fields?):? ((?:[a-z_]+(?:, and |, | and )?)+)"#)
            .expect("the pattern is valid")
    });
    let listed = KEYS.captures_iter(prompt).filter_map(|found| found.get(1).or(found.get(2)));
    let keys =
        listed.flat_map(|list| list.as_str().split([',', ' '])).filter(|key| !["", "and"].contains(key));
    let member = |key: &str| (key.to_owned(), if key.ends_with('s') { json!([REPLY]) } else { json!(REPLY) });
    keys.map(member).collect::<Map<_, _>>().into()
}

/// One of the words that the prompt lets the model choose from.
fn choice_in(prompt: &str) -> Option<&str> {
    static CHOICE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)one of(?: these| the following)?\W+(\w+)|(\w+)["'`]?,? or ["'`]?\w+"#)
            .expect("the pattern is valid")
    });
    let found = CHOICE.captures(prompt)?;
    Some(found.get(1).or(found.get(2))?.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_guess_has_the_form_that_the_prompt_asks_for() {
        let known = ["Amber falcon".to_owned()];
        for (prompt, reply) in [
            (
                r#"Answer in JSON: {"tags": ["...", ...], "score": int}"#,
                json!({ "tags": [REPLY], "score": 3 }),
            ),
            (
                "Give a JSON array of objects with keys front and back.",
                json!([{ "front": REPLY, "back": REPLY }]),
            ),
            (r#"Return a JSON list of steps for ["Amber falcon"]"#, json!([REPLY])),
            ("Is it positive, neutral or negative?", json!("neutral")),
            ("Answer with one word, bug, feature or question:", json!("feature")),
        ] {
            assert_eq!(guesses(prompt, &known)[0]["reply"], reply, "{prompt}");
        }
        assert_eq!(guesses("Plan for Amber falcon today", &known)[0]["when"], "Plan for");
    }
}
