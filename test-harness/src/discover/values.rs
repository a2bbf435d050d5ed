//! What to type into a field.

use std::sync::LazyLock;

use regex::Regex;

use super::offer::Offer;
use super::project::FILE_MARKER;
use crate::judge::has_word;

/// Texts that no app has by itself. They have no digits, so they never pass for a time or an id.
const MARKERS: [&str; 24] = [
    "Amber falcon",
    "Brisk otter",
    "Cobalt heron",
    "Dapper lynx",
    "Earnest walrus",
    "Frosty gecko",
    "Gentle bison",
    "Hazel puffin",
    "Indigo marten",
    "Jolly ibex",
    "Kindly tapir",
    "Lilac osprey",
    "Mellow newt",
    "Nimble koala",
    "Ochre badger",
    "Plucky wombat",
    "Quaint lemur",
    "Russet magpie",
    "Saffron yak",
    "Tawny narwhal",
    "Upbeat condor",
    "Velvet iguana",
    "Wistful alpaca",
    "Zesty toucan",
];

const AMOUNTS: [&str; 9] =
    ["amount", "price", "cost", "total", "budget", "weight", "distance", "calories", "balance"];
const COUNTS: [&str; 10] =
    ["number", "count", "quantity", "qty", "many", "minutes", "hours", "days", "rating", "score"];

/// How to fill free text. Each is tried when the app has refused those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Style {
    #[default]
    Fitting,
    /// What the field holds already, or gives as an example. Dates are in the past.
    Suggested,
    Number,
    Sum,
    Path,
    Address,
    Lines,
}

impl Style {
    pub const ALL: [Self; 7] =
        [Self::Fitting, Self::Suggested, Self::Number, Self::Sum, Self::Path, Self::Address, Self::Lines];
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Typed {
    pub text: String,
    /// The part of it to look for afterwards.
    pub marker: Option<String>,
}

impl Typed {
    fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), marker: None }
    }

    fn marked(text: impl Into<String>, marker: &str) -> Self {
        Self { text: text.into(), marker: Some(marker.into()) }
    }
}

/// The value for the `nth` field that a scenario fills. `files` are the paths of its project.
pub(super) fn value_for(field: &Offer, style: Style, nth: usize, files: &[&str]) -> Typed {
    let filler = Filler { field, style, nth, files, marker: MARKERS[nth % MARKERS.len()] };
    filler.picked().unwrap_or_else(|| filler.text())
}

struct Filler<'f> {
    field: &'f Offer,
    style: Style,
    nth: usize,
    files: &'f [&'f str],
    marker: &'static str,
}

impl Filler<'_> {
    fn asks_for(&self, words: &[&str]) -> bool {
        has_word(&format!("{} {}", self.field.label, self.field.wishes.id), words)
    }

    fn word(&self) -> String {
        self.marker.split(' ').next_back().unwrap_or_default().to_owned()
    }

    /// The value of a field whose type allows no free text.
    fn picked(&self) -> Option<Typed> {
        let wishes = &self.field.wishes;
        let date = self.date();
        let wanted = match self.field.control.kind.as_str() {
            "number" | "range" => return Some(self.number()),
            "email" => return Some(self.email()),
            "url" => return Some(self.address()),
            "tel" => return Some(Typed::plain(format!("555010{}", self.nth % 10))),
            "color" => return Some(Typed::plain(format!("#3366{:02}", self.nth % 100))),
            _ if matches!(wishes.inputmode.as_str(), "numeric" | "decimal") => return Some(self.number()),
            "date" => date,
            "datetime-local" => format!("{date}T09:30"),
            "month" => date[..7].to_owned(),
            "week" => format!("{}-W20", &date[..4]),
            "time" => format!("{:02}:30", 9 + self.nth % 12),
            _ => return None,
        };
        // In these formats, the order of texts is that of times.
        let at_least = wanted.max(wishes.min.clone());
        Some(Typed::plain(if wishes.max.is_empty() { at_least } else { at_least.min(wishes.max.clone()) }))
    }

    /// Later fields get later days, so that an end follows its start.
    fn date(&self) -> String {
        let is_past = self.style == Style::Suggested || !self.field.wishes.max.is_empty();
        format!("{}-05-{}", if is_past { 2024 } else { 2041 }, 10 + self.nth % 19)
    }

    fn number(&self) -> Typed {
        let wishes = &self.field.wishes;
        let [min, max, step] = [&wishes.min, &wishes.max, &wishes.step].map(|text| text.parse::<f64>().ok());
        let is_large = self.asks_for(&AMOUNTS) && self.style != Style::Suggested;
        let mut value = if is_large { 137 + 14 * self.nth } else { 3 + self.nth } as f64;
        if let Some(min) = min.filter(|min| value < *min) {
            value = min + self.nth as f64;
        }
        value = value.min(max.unwrap_or(value));
        if let Some(step) = step.filter(|step| *step > 1.0) {
            let base = min.unwrap_or_default();
            value = base + (((value - base) / step).floor().max(1.0) * step);
        }
        let mut text = value.min(max.unwrap_or(value)).to_string();
        // A slider that stays where it is does nothing.
        if self.field.control.kind == "range" && text == self.field.control.value {
            let far_end = max.filter(|max| *max > value).or(min);
            text = far_end.unwrap_or_default().to_string();
        }
        Typed { marker: (is_large && value >= 137.0).then(|| text.clone()), text }
    }

    fn email(&self) -> Typed {
        Typed::marked(format!("{}@example.org", self.word()), &format!("{}@", self.word()))
    }

    fn address(&self) -> Typed {
        let address = format!("https://example.org/{}", self.word());
        Typed::marked(&address, &address)
    }

    fn sum(&self) -> Typed {
        let sum = format!("{}+30", 12 + self.nth);
        Typed::marked(&sum, &sum)
    }

    fn path(&self) -> Option<Typed> {
        let hint = format!("{} {}", self.field.wishes.placeholder, self.field.label).to_lowercase();
        let fits = |path: &&&str| path.rsplit_once('.').is_some_and(|(_, ending)| hint.contains(ending));
        Some(Typed::plain(*self.files.iter().find(fits).or(self.files.first())?))
    }

    fn suggested(&self) -> Option<Typed> {
        static LEAD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)^.*\b(e\.g\.|for example|example:|such as|like|try)[:,]?\s+")
                .expect("the pattern is valid")
        });
        let example = LEAD.replace(&self.field.wishes.placeholder, "");
        let example = example.trim_matches(['"', '“', '”', '…', ' ']);
        [self.field.control.value.as_str(), example]
            .into_iter()
            .find(|text| !text.is_empty())
            .map(Typed::plain)
    }

    /// What the field's name asks for.
    fn fitting(&self) -> Option<Typed> {
        let marker = self.marker;
        let is_named = |words: &[&str]| self.asks_for(words) && !self.asks_for(&["name", "title", "note"]);
        Some(if self.asks_for(&["email", "mail"]) && self.field.control.kind != "textarea" {
            self.email()
        } else if is_named(&["url", "link", "website"]) {
            self.address()
        } else if self.field.is_search() && !self.files.is_empty() {
            Typed::plain(FILE_MARKER.split(' ').next_back()?)
        } else if is_named(&["glob"]) && !self.files.is_empty() {
            Typed::plain("**/*")
        } else if is_named(&["folder", "directory"]) && !self.files.is_empty() {
            Typed::plain(self.files.iter().find_map(|path| Some(path.rsplit_once('/')?.0))?)
        } else if self.asks_for(&["path", "file"]) && !self.asks_for(&["new", "output", "save", "export"]) {
            self.path()?
        } else if is_named(&["expression", "formula", "calculation"]) {
            self.sum()
        } else if is_named(&AMOUNTS) || is_named(&COUNTS) {
            self.number()
        } else if is_named(&["date", "deadline", "due"]) {
            Typed::plain(self.date())
        } else if is_named(&["json"]) {
            Typed::marked(format!(r#"{{"name": "{marker}"}}"#), marker)
        } else if is_named(&["csv"]) {
            self.lines()
        } else if is_named(&["diff", "patch"]) {
            Typed::marked(format!("--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-Before\n+{marker}\n"), marker)
        } else if is_named(&["tag", "slug", "username", "handle"]) {
            Typed::marked(self.word(), &self.word())
        } else {
            return None;
        })
    }

    fn lines(&self) -> Typed {
        let rows = format!("{},{}", self.marker, 12 + self.nth);
        let is_long = self.field.control.kind == "textarea";
        Typed::marked(if is_long { format!("name,amount\n{rows}\n") } else { rows }, self.marker)
    }

    fn text(&self) -> Typed {
        let styled = match self.style {
            Style::Fitting => self.fitting(),
            Style::Suggested => self.suggested().or_else(|| self.fitting()),
            // A title takes anything, so it keeps its marker while the other fields vary.
            _ if self.asks_for(&["title", "name", "description"]) => None,
            Style::Number => Some(self.number()),
            Style::Sum => Some(self.sum()),
            Style::Path => self.path(),
            Style::Address => Some(self.address()),
            Style::Lines => Some(self.lines()),
        };
        let wishes = &self.field.wishes;
        let mut marked = Typed::marked(self.marker, self.marker);
        while marked.text.len() < wishes.minlength.parse().unwrap_or(0).min(10_000) {
            marked.text += " and so on";
        }
        let word = Typed::marked(self.word(), &self.word());
        let others = [Some(word), self.suggested(), Some(self.number()), Some(Typed::plain(self.date()))];
        let mut candidates = [styled, Some(marked.clone())].into_iter().chain(others).flatten();
        // A pattern that this dialect cannot read is left to the page to enforce.
        let pattern =
            Regex::new(&format!("^(?:{})$", wishes.pattern)).ok().filter(|_| !wishes.pattern.is_empty());
        let lengths = wishes.minlength.parse().unwrap_or(0)..=wishes.maxlength.parse().unwrap_or(usize::MAX);
        let fits = |typed: &Typed| {
            lengths.contains(&typed.text.chars().count())
                && pattern.as_ref().is_none_or(|pattern| pattern.is_match(&typed.text))
        };
        candidates.find(fits).unwrap_or(marked)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn field(label: &str, kind: &str) -> Offer {
        let mut field = Offer { label: label.into(), ..Offer::default() };
        field.control.kind = kind.into();
        field
    }

    fn typed(field: &Offer) -> String {
        value_for(field, Style::Fitting, 0, &["README.md", "data/sales.csv"]).text
    }

    #[test]
    fn a_field_gets_what_its_name_or_type_asks_for() {
        assert_eq!(typed(&field("Title", "text")), "Amber falcon");
        assert_eq!(typed(&field("Price", "text")), "137");
        assert_eq!(typed(&field("CSV file", "text")), "data/sales.csv");
        assert_eq!(typed(&field("When", "date")), "2041-05-10");
        let mut code = field("Code", "text");
        (code.wishes.pattern, code.wishes.placeholder) = (r"[A-Z]{2}-\d+".into(), "e.g. AB-12".into());
        assert_eq!(typed(&code), "AB-12");
    }

    #[test]
    fn no_marker_is_part_of_another() {
        for word in MARKERS.iter().flat_map(|marker| marker.split(' ')) {
            assert_eq!(MARKERS.iter().filter(|marker| marker.contains(word)).count(), 1, "{word}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_number_keeps_to_its_bounds_and_step(min in -500..500i32, step in 1..50i32, steps in 0..40i32, nth in 0..30usize, label in "Amount|Size") {
            let (mut number, max): (_, i32) = (field(&label, "number"), min + step * steps);
            (number.wishes.min, number.wishes.max) = (min.to_string(), max.to_string());
            number.wishes.step = step.to_string();
            let value: i32 = value_for(&number, Style::Fitting, nth, &[]).text.parse().unwrap();
            prop_assert!((min..=max).contains(&value) && (value - min) % step == 0, "{value}");
        }
    }
}
