//! What a case left behind: its timeline, pictures, state and logs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use opkit_sdk_schema::words::shorten;

use super::markup::{Html, each, prose, tag, tag_with};
use crate::browser::ConsoleEntry;
use crate::report::{EventKind, Screenshot, Trace, TraceEvent};

const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 2000;

pub(super) fn evidence(trace: &Trace, with_pictures: bool) -> Html {
    let part = |selector, title: &str, content: Html| -> Html {
        (!content.is_empty()).then(|| tag(selector, [tag("h4", title), content])).into()
    };
    let listing = |lines: Html| -> Html { (!lines.is_empty()).then(|| tag("pre", lines)).into() };
    let change = |line: &String| {
        let selector = if line.starts_with('+') { "ins" } else { "del" };
        tag(selector, shorten(line, LONGEST_LINE))
    };
    let legend = tag("p.note", prose("`-` should be stored and is not; `+` is stored and should not be."));
    let diff = (!trace.diff.is_empty()).then(|| [listing(some(&trace.diff, change)), legend].into());
    let pictures = each(trace.screenshots.iter().filter(|_| with_pictures), picture);
    let logs = each(&trace.python, |run| {
        let lines: Vec<_> = run.log.lines().collect();
        // A traceback is at the end.
        let last = &lines[lines.len().saturating_sub(MOST_LINES)..];
        let text = each(last, |line| format!("{}\n", shorten(line, LONGEST_LINE)).into());
        [tag("p.note", tag("code", &run.operation)), listing(text)].into()
    });
    let timeline = (!trace.events.is_empty()).then(|| tag("ol.timeline", each(&trace.events, event)));
    let page = listing(some(&trace.page, |line| tag("span", shorten(line, LONGEST_LINE))));
    let sight = [part("div", "Screenshots", pictures), part("div", "The page's text", page)];
    Html::from([
        part("div", "Timeline", timeline.into()),
        tag("div.stack", sight),
        part("div.wide", "Stored state", diff.into()),
        part("div.wide", "Console", listing(some(&trace.console, console_line))),
        part("div.wide", "Python output", logs),
    ])
}

fn some<T>(lines: &[T], draw: impl FnMut(&T) -> Html) -> Html {
    let more = lines.len().saturating_sub(MOST_LINES);
    let rest = (more > 0).then(|| tag("span.note", format!("and {more} more")));
    [each(lines.iter().take(MOST_LINES), draw), rest.into()].into()
}

fn event(event: &TraceEvent) -> Html {
    let kind = match event.kind {
        EventKind::Begin => "begin",
        EventKind::Action => "user",
        EventKind::Fault => "fault",
        EventKind::Save => "save",
        EventKind::Run => "run",
        EventKind::Model => "model",
        EventKind::Refusal => "refused",
    };
    let parts =
        [tag("b", kind), tag("span", prose(&event.text)), tag("small", format!("{} ms", event.at_ms))];
    tag_with("li", &[("data-kind", kind)], parts)
}

fn picture(screenshot: &Screenshot) -> Html {
    let source = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(&screenshot.png));
    let image =
        tag_with("img", &[("alt", &format!("The app's page. {}", screenshot.label)), ("src", &source)], "");
    let enlarge = tag("label", [tag_with("input", &[("type", "checkbox")], ""), " Enlarge".into()]);
    tag("figure", [image, tag("figcaption.note", [tag("span", &screenshot.label), enlarge])])
}

fn console_line(entry: &ConsoleEntry) -> Html {
    let kind = format!("{:?} ", entry.kind).to_lowercase();
    tag("span", [tag("b", kind), shorten(&entry.text, LONGEST_LINE).into()])
}
