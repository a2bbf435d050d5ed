//! Whether a page has told its user something new.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::finding::{Finding, Verdict};
use crate::plot::quote;
use crate::stage::{Line, LineKind, Session, Snapshot};
use crate::world::World;

/// What a page prints when it draws a value that is not there.
static HOLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(null|undefined|NaN|None)\b|\[object Object\]").expect("the pattern is valid")
});

/// A line without its numbers, holes and punctuation.
fn gist(line: &str) -> String {
    let line = HOLE.replace_all(line, " ");
    let words = line
        .split(|letter: char| letter.is_ascii() && !letter.is_ascii_alphabetic() || letter.is_whitespace());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Lines that say nothing new.
#[derive(Debug, Clone, Default)]
pub(crate) struct Known(BTreeSet<String>);

impl Known {
    pub fn new<'l>(lines: impl IntoIterator<Item = &'l String>) -> Self {
        Self(lines.into_iter().map(|line| gist(line)).collect())
    }

    pub fn is_news(&self, line: &str) -> bool {
        let said = gist(line);
        // "Summary: null" is "Summary: …" with a hole in it.
        let is_holed = || {
            HOLE.is_match(line)
                && self.0.iter().any(|known| known.starts_with(&said) || known.ends_with(&said))
        };
        !said.is_empty() && !self.0.contains(&said) && !is_holed()
    }

    pub fn news_on(&self, page: &Snapshot) -> Vec<Line> {
        page.lines.iter().filter(|line| self.is_news(&line.text)).cloned().collect()
    }

    pub fn news<'l>(&self, lines: impl IntoIterator<Item = &'l String>) -> Vec<&'l str> {
        lines.into_iter().map(String::as_str).filter(|line| self.is_news(line)).collect()
    }
}

/// Whether the records on a page have changed places, or one's stored count has gone up or down by one,
/// and nothing else has happened. Neither is a way of looking at them.
pub(crate) fn shows_an_edit(before: &Snapshot, after: &Snapshot, stored: &World) -> bool {
    let [mut was, mut is] = [before, after].map(|page| page.texts().map(gist).collect::<Vec<_>>());
    if was != is {
        was.sort();
        is.sort();
        return was == is;
    }
    let numbers = |line: &Line| -> Vec<i64> {
        line.text
            .split(|letter: char| !letter.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok())
            .collect()
    };
    let rows = before.lines.iter().zip(&after.lines).filter(|(line, _)| line.kind == LineKind::Record);
    let pairs = rows.flat_map(|(old, new)| numbers(old).into_iter().zip(numbers(new)));
    let changed: Vec<_> = pairs.filter(|(old, new)| old != new).collect();
    matches!(changed[..], [(old, new)] if old.abs_diff(new) == 1 && (old == 0 || stored.has_value(&old.to_string())))
}

/// A few lines, quoted, for a message.
pub(crate) fn listed<'l>(lines: impl IntoIterator<Item = &'l str>) -> String {
    lines.into_iter().take(3).map(quote).collect::<Vec<_>>().join(", ")
}

/// A history may go on telling of the failure; an alert may not.
pub(crate) fn demand_alert_gone(session: &Session, alerts: &[Line], action: &str) -> Verdict {
    let left: Vec<_> = alerts.iter().filter(|alert| session.take.page.lines.contains(alert)).collect();
    let has_history = left.iter().any(|line| line.kind == LineKind::Record);
    let nothing_went = left.len() == alerts.len() && !has_history;
    let is_stale = |line: &&&Line| {
        line.kind == LineKind::Alert && !has_history || line.kind == LineKind::Plain && nothing_went
    };
    let stale: Vec<_> = left.iter().filter(is_stale).map(|line| line.text.as_str()).collect();
    if stale.is_empty() {
        return Ok(());
    }
    let message = format!("a failure is still shown after {action} has worked");
    Finding::new("verify/stale-alert", message, "Clear the error when the action starts again.")
        .seen(listed(stale))
        .fail()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_are_news() {
        let known = Known::new(&["3 notes", "Summary: Two trips."].map(String::from));
        for old in ["12 notes", "Summary: null", "undefined", "[object Object]", "-"] {
            assert!(!known.is_news(old), "{old}");
        }
        for new in ["The model failed.", "Summary: unavailable", "Error: undefined", "⚠"] {
            assert!(known.is_news(new), "{new}");
        }
    }
}
