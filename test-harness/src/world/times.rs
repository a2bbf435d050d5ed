//! Recognises the present moment, however it was written down.

use std::borrow::Cow;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use regex::{Captures, Regex};
use serde_json::Value;

pub(super) const TIME: &str = "<time>";
const NEAR_SECONDS: f64 = 2.0 * 24.0 * 3600.0;

static WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
    let epoch = r"(?<epoch>[0-9]{10}(?:[0-9]{3}){0,3}(?:\.[0-9]+)?)(?-u:\b)";
    let clock = r"[T _-]?[0-9]{2}[:-]?[0-9]{2}(?:[:-]?[0-9]{2}(?:\.[0-9]+)?)?(?:Z|[+-][0-9]{2}:?[0-9]{2})?";
    let date = format!(r"(?<date>20[0-9]{{2}}-?[01][0-9]-?[0-3][0-9])(?:{clock})?");
    let pattern = format!(r"{epoch}|{date}|[0-9]{{1,2}}:[0-9]{{2}}:[0-9]{{2}}");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Whether the number is a time near now, in seconds or any thousandth of them.
pub(super) fn is_near_now(number: f64) -> bool {
    let now = Timestamp::now().as_second() as f64;
    [1.0, 1e3, 1e6, 1e9].iter().any(|unit| (number / unit - now).abs() < NEAR_SECONDS)
}

pub(super) fn mask_times(text: &str) -> Cow<'_, str> {
    WRITTEN.replace_all(text, |found: &Captures| {
        let is_now = match (found.name("epoch"), found.name("date")) {
            (Some(epoch), _) => epoch.as_str().parse().is_ok_and(is_near_now),
            (_, Some(date)) => {
                let noon = date
                    .as_str()
                    .parse::<Date>()
                    .and_then(|day| day.at(12, 0, 0, 0).to_zoned_datetime(TimeZone::UTC));
                noon.is_ok_and(|noon| is_near_now(noon.timestamp().as_second() as f64))
            }
            _ => true,
        };
        if is_now { TIME.to_owned() } else { found[0].to_owned() }
    })
}

/// The value with a placeholder for each time near now.
pub(crate) fn without_times(value: &Value) -> Value {
    match value {
        Value::String(text) => mask_times(text).into(),
        Value::Number(number) if number.as_f64().is_some_and(is_near_now) => TIME.into(),
        Value::Array(items) => items.iter().map(without_times).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| (key.clone(), without_times(member))).collect()
        }
        other => other.clone(),
    }
}
