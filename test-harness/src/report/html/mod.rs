//! The report as one page that needs no script, no server and no other file.

mod evidence;
mod findings;
mod grid;
mod markup;

use opkit_sdk_schema::words::count;

use self::markup::{Html, each, prose, tag, tag_with};
use super::{CaseResult, Report, Status, tally};

const SKELETON: &str = include_str!("../../../web/report/index.html");
const STYLE: &str = include_str!("../../../web/report/report.css");

impl Report {
    pub fn html(&self) -> String {
        let title = format!("{}: {}", verdict(self).0, self.title);
        let head = format!("{}<style>{STYLE}</style>", tag("title", title).as_str());
        let main = [
            section("Scenarios by suites", grid::grid(self)),
            section("Findings", findings::findings(self)),
            section("What no scenario reached", coverage(self)),
            section("Found scenarios", found(self)),
            section("Every case", cases(self)),
        ];
        let body = Html::from([header(self), tag("main", main)]);
        let mut fillings = [head.as_str(), body.as_str(), ""].into_iter();
        SKELETON
            .split("<!-- filled in -->")
            .flat_map(|part| [part, fillings.next().unwrap_or_default()])
            .collect()
    }
}

fn verdict(report: &Report) -> (&'static str, &'static str) {
    match (report.ok(), report.is_complete) {
        (true, true) => ("Verified", "passed"),
        (true, false) => ("Passed in part", "passed"),
        (false, _) => ("Not verified", "failed"),
    }
}

/// How a case is drawn, the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tone {
    Failed,
    Warned,
    Passed,
    Skipped,
}

impl Tone {
    fn of(case: &CaseResult) -> Self {
        match case.status {
            Status::Failed | Status::Error => Self::Failed,
            _ if !case.diagnostics.is_empty() => Self::Warned,
            Status::Skipped => Self::Skipped,
            Status::Passed | Status::Allowed => Self::Passed,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Warned => "warned",
            Self::Passed => "passed",
            Self::Skipped => "skipped",
        }
    }
}

/// The id of a case's evidence, by its place in the report.
fn anchor(index: usize) -> String {
    format!("case-{}", index + 1)
}

fn section(title: &str, content: Html) -> Html {
    (!content.is_empty()).then(|| tag("section", [tag("h2", title), content])).into()
}

fn header(report: &Report) -> Html {
    let (verdict, tone) = verdict(report);
    let played = format!("{} in {:.1} s", tally(&report.cases), report.duration.as_secs_f64());
    let facts = [
        tag("span", if report.cases.is_empty() { "No case was played".into() } else { played }),
        report.digest.get(..12).map(|short| tag_with("code", &[("title", &report.digest)], short)).into(),
    ];
    let partial = "Only some cases were asked for, so this run does not count for `opkit register`.";
    let strip = each(&report.cases, |case| tag_with("i", &[("data-tone", Tone::of(case).name())], ""));
    let content = [
        tag_with("p.verdict", &[("data-tone", tone)], verdict),
        tag("h1", if report.title.is_empty() { "The app does not build" } else { &report.title }),
        tag("p.facts", facts),
        (!report.is_complete && !report.cases.is_empty()).then(|| tag("p.note", prose(partial))).into(),
        tag_with("div.strip", &[("aria-hidden", "true")], strip),
    ];
    tag("header", content)
}

fn coverage(report: &Report) -> Html {
    let coverage = &report.coverage;
    let lists = [
        ("Operations", each(&coverage.unreached_operations, |name| tag("li", tag("code", name)))),
        ("Controls", each(&coverage.unreached_controls, |control| tag("li", control.to_string()))),
    ];
    // A scenario that failed or was left out may have reached any of them.
    let is_known =
        report.is_complete && !report.cases.iter().any(|case| case.suite == "scenario" && case.has_failed());
    let lists = lists.into_iter().filter(|(_, items)| is_known && !items.is_empty());
    each(lists, |(title, items)| [tag("h3", title), tag("ul.chips", items)].into())
}

fn found(report: &Report) -> Html {
    let note = "opkit found these by working the page. Only certain faults fail them. \
                `opkit verify --save-scenarios` writes them to `scenarios/`.";
    let scenarios = each(&report.found, |found| {
        let summary = [tag("code", &found.name), tag("span.note", count(found.scenario.steps.len(), "step"))];
        tag("details", [tag("summary", summary), tag("pre", found.text())])
    });
    (!scenarios.is_empty()).then(|| [tag("p.note", prose(note)), tag("div.panel", scenarios)].into()).into()
}

fn cases(report: &Report) -> Html {
    let numbered: Vec<_> = report.cases.iter().enumerate().collect();
    let row = |&(index, case): &(usize, &CaseResult)| {
        let mut id = tag("code", &case.id);
        if !case.diagnostics.is_empty() {
            id = tag_with("a", &[("href", &format!("#{}", anchor(index)))], id);
        }
        let status = tag_with("span.mark", &[("data-tone", Tone::of(case).name())], case.status.in_words());
        let note = case.reason.clone().unwrap_or_else(|| format!("{} ms", case.duration_ms));
        tag("li", [status, id, tag("span.note", note)])
    };
    let suites = each(numbered.chunk_by(|one, next| one.1.suite == next.1.suite), |cases| {
        let summary =
            [tag("code", &cases[0].1.suite), tag("span.note", tally(cases.iter().map(|(_, case)| *case)))];
        tag("details", [tag("summary", summary), tag("ul.cases", each(cases, row))])
    });
    (!suites.is_empty()).then(|| tag("div.panel", suites)).into()
}
