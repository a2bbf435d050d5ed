//! A row for each scenario and a column for each suite.

use super::markup::{Html, each, tag, tag_with};
use super::{Tone, anchor};
use crate::report::{CaseResult, Report, Status, tally};

pub(super) fn grid(report: &Report) -> Html {
    let is_needless =
        |case: &&CaseResult| case.status == Status::Skipped && case.id == format!("{}/all", case.suite);
    let (needless, played): (Vec<_>, Vec<_>) = report.cases.iter().partition(is_needless);
    let mut suites: Vec<_> = played.iter().map(|case| case.suite.as_str()).collect();
    suites.dedup();
    let mut scenarios = Vec::new();
    for scenario in played.iter().map(|case| &case.scenario) {
        if !scenarios.contains(&scenario) {
            scenarios.push(scenario);
        }
    }
    if scenarios.is_empty() {
        return Html::default();
    }
    let heads = each(["Scenario"].iter().chain(&suites), |name| tag_with("th", &[("scope", "col")], *name));
    let rows = each(scenarios, |scenario| {
        let name = scenario.as_ref().map_or_else(|| tag("em", "The whole app"), Html::from);
        let cells = each(&suites, |suite| {
            let cases = report.cases.iter().enumerate();
            cell(
                suite,
                &cases
                    .filter(|(_, case)| case.suite == *suite && case.scenario == *scenario)
                    .collect::<Vec<_>>(),
            )
        });
        tag("tr", [tag_with("th", &[("scope", "row")], name), cells])
    });
    let skipped = each(needless, |case| {
        let reason = format!(" is skipped: {}.", case.reason.as_deref().unwrap_or_default());
        tag("li", [tag("code", &case.suite), reason.into()])
    });
    let table = tag("table.grid", [tag("thead", tag("tr", heads)), tag("tbody", rows)]);
    [tag("div.panel", table), (!skipped.is_empty()).then(|| tag("ul.note", skipped)).into()].into()
}

fn cell(suite: &str, cases: &[(usize, &CaseResult)]) -> Html {
    let Some(&(index, worst)) = cases.iter().min_by_key(|(_, case)| Tone::of(case)) else {
        return tag("td", "");
    };
    let tone = Tone::of(worst);
    let alike = cases.iter().filter(|(_, case)| Tone::of(case) == tone).count();
    let told = tally(cases.iter().map(|(_, case)| *case));
    let told = if tone == Tone::Warned { format!("{told}; {alike} with warnings") } else { told };
    let mark = if tone < Tone::Passed {
        let label = format!("{suite} of {}: {told}", worst.scenario.as_deref().unwrap_or("the whole app"));
        let href = format!("#{}", anchor(index));
        let attributes =
            [("data-tone", tone.name()), ("href", &href), ("title", &told), ("aria-label", &label)];
        tag_with("a.mark", &attributes, format!("{alike}/{}", cases.len()))
    } else {
        let told =
            worst.reason.as_ref().filter(|_| cases.len() == 1).map_or(told, |why| format!("skipped: {why}"));
        let attributes =
            [("data-tone", tone.name()), ("role", "img"), ("title", &told), ("aria-label", &told)];
        tag_with(
            "span.mark",
            &attributes,
            if tone == Tone::Passed { alike.to_string() } else { String::new() },
        )
    };
    tag_with("td", &[("data-suite", suite)], mark)
}
