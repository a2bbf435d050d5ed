//! Text that is also HTML must stay text, whether it was typed, came from the model or is in a file.

use std::rc::Rc;

use opkit_sdk_schema::schema::Validator;
use opkit_sdk_schema::{Scenario, Step};
use serde_json::Value;

use super::{Case, Material};
use crate::clean::Clean;
use crate::finding::{Finding, Verdict};
use crate::judge::kept::navigates;
use crate::plot::quote;
use crate::provider::Failure;
use crate::report::EventKind;
use crate::stage::{Script, Session};

const SUITE: &str = "markup";

/// Breaks out of an attribute or a textarea. Its handler only sets the flag that `markupRan` reads.
const PROBE: &str = r#"'"></textarea><img src=data:x onerror=self.opkitMarkup=1>"#;
const PROBE_END: &str = "opkitMarkup=1>";
/// Follows the probe, and shows whether the page draws Markdown.
const EMPHASIS: &str = "**`zq`**";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Source {
    /// The field that this move fills.
    Field(usize),
    /// The same while the model fails, since the message about that may quote the text.
    Failing(usize),
    Model,
    Files,
    /// Tools and servers.
    Peers,
}

pub(super) fn cases(material: &Material) -> Vec<Case> {
    let mut cases = Vec::new();
    for clean in material.cleans {
        let takes_text =
            |kind: &str| matches!(kind, "text" | "textarea" | "search" | "url" | "email" | "tel" | "");
        for index in clean.plot.all().filter(|&index| {
            matches!(clean.moves()[index].action, Step::Say { .. })
                || clean.moves()[index].typed().is_some() && takes_text(&clean.played[index].control.kind)
        }) {
            cases.push(Case::at(SUITE, clean, index, "field", async move |session, clean| {
                play(session, clean, Source::Field(index)).await
            }));
            let next = clean.effectful().find(|&next| next >= index);
            if next.is_some_and(|next| clean.played[next].effects.model_calls > 0) {
                cases.push(Case::at(SUITE, clean, index, "failing", async move |session, clean| {
                    play_with(session, clean, Source::Failing(index), PROBE).await
                }));
            }
        }
        for (name, source, applies) in [
            ("model", Source::Model, !clean.exchanges.is_empty()),
            ("files", Source::Files, !clean.plot.scenario.project.is_empty()),
            ("peers", Source::Peers, clean.plot.scenario.tools.len() + clean.plot.scenario.https.len() > 0),
        ] {
            if applies {
                cases.push(Case::of(SUITE, clean, name, async move |session, clean| {
                    play(session, clean, source).await
                }));
            }
        }
    }
    cases
}

async fn play(session: &mut Session, clean: &Clean, source: Source) -> Verdict {
    play_with(session, clean, source, &format!("{PROBE} {EMPHASIS}")).await?;
    let is_drawn =
        |line: &String| line.contains("zq") && line.contains(PROBE_END) && !line.contains(EMPHASIS);
    if session.take.effects.lines.iter().any(is_drawn) {
        play_with(session, clean, source, &in_markdown()).await?;
    }
    Ok(())
}

/// The probe in each part of Markdown that a page is likely to give HTML of its own.
fn in_markdown() -> String {
    let address = r#"https://example.com/"onerror="self.opkitMarkup=1"#;
    format!(
        "`{PROBE}` **{PROBE}** [{PROBE}]({address})\n\n```\n{PROBE}\n```\n\n# {PROBE}\n\n- {PROBE}\n\n> {PROBE}"
    )
}

async fn play_with(session: &mut Session, clean: &Clean, source: Source, probe: &str) -> Verdict {
    let mut scenario: Scenario = clean.plot.scenario.clone();
    if source == Source::Files {
        scenario.project.iter_mut().for_each(|(path, text)| *text = probed_file(path, text, probe));
    }
    if source == Source::Peers {
        let replies = scenario
            .tools
            .values_mut()
            .chain(scenario.https.values_mut())
            .filter(|reply| reply.get("headers").is_none());
        replies.for_each(|reply| *reply = probed_value(reply.take(), None, probe));
    }
    session.begin(&scenario, Script::new(&scenario, clean.exchanges.clone())).await?;
    let origin = match source {
        Source::Field(index) | Source::Failing(index) if clean.moves()[index].typed().is_none() => {
            "the user's message".into()
        }
        Source::Field(index) | Source::Failing(index) => {
            format!("text typed into {}", quote(&clean.played[index].control.name))
        }
        Source::Peers => "text from a tool or a server".into(),
        Source::Model => "the model's reply".into(),
        Source::Files => "the text of a project file".into(),
    };
    if source == Source::Model {
        let probe = probe.to_owned();
        session.take.script.rewrite = Some(Rc::new(move |reply, schema| probed_value(reply, schema, &probe)));
    } else if let Source::Failing(_) = source {
        session.take.model_failure = Some(Failure::ServerError);
    }
    session.evidence.note(EventKind::Fault, format!("put HTML in {origin}"));

    // Stopping short of a deletion leaves the text there for the reopened view to draw.
    let field = if let Source::Field(index) | Source::Failing(index) = source { Some(index) } else { None };
    let first = field.unwrap_or_default();
    let stores =
        clean.plot.all().skip(first).find(|&index| clean.played[index].changes).unwrap_or(clean.last());
    let end =
        clean.plot.all().skip(stores + 1).find(|&index| clean.deletes(index)).unwrap_or(clean.last() + 1);
    let probed = |index: usize| match &clean.moves()[index].action {
        Step::Fill { fill, with } if field == Some(index) => {
            Step::Fill { fill: fill.clone(), with: format!("{with} {probe}") }
        }
        Step::Say { say } if field == Some(index) => Step::Say { say: format!("{say} {probe}") },
        other => other.clone(),
    };
    let back_again = (0..end).filter(|&index| index == 0 || navigates(clean, index));
    // The deletion comes last, since a confirmation or a toast may draw the text too.
    for index in (0..end).chain(back_again).chain(end..=clean.last()) {
        if session.try_to(&probed(index)).await? && session.probe("markupRan()").await? {
            let fix = "Set `textContent`, or escape the text, wherever it reaches `innerHTML`, an attribute or a template string.";
            let finding = Finding::new("verify/markup-runs", format!("{origin} is run as HTML"), fix);
            return finding
                .seen(format!("the page has the handler in {PROBE}"))
                .certain()
                .standalone()
                .fail();
        }
    }
    Ok(())
}

/// The value with the probe in each string that the schema lets it be in.
fn probed_value(mut value: Value, schema: Option<&Value>, probe: &str) -> Value {
    let validator = schema.and_then(|schema| Validator::new(schema).ok());
    for pointer in string_pointers(&value, "") {
        let mut probed = value.clone();
        if let Some(Value::String(text)) = probed.pointer_mut(&pointer) {
            *text = format!("{text} {probe}");
        }
        if validator.as_ref().is_none_or(|validator| validator.validate(&probed).is_ok()) {
            value = probed;
        }
    }
    value
}

fn string_pointers(value: &Value, at: &str) -> Vec<String> {
    let within = |key: String, part| string_pointers(part, &opkit_sdk_schema::json::pointer(at, key));
    match value {
        Value::String(_) => vec![at.to_owned()],
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(key, item)| within(key.to_string(), item)).collect()
        }
        Value::Object(members) => {
            members.iter().flat_map(|(key, member)| within(key.clone(), member)).collect()
        }
        _ => Vec::new(),
    }
}

/// The file with the probe in it, in a way that its format can carry.
fn probed_file(path: &str, text: &str, probe: &str) -> String {
    if let Ok(value @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text) {
        return probed_value(value, None, probe).to_string();
    }
    let probed_line = |(number, line): (usize, &str)| match path.ends_with(".csv") {
        true if number == 0 || line.contains('"') => line.to_owned(),
        true => line.split(',').map(probed_cell).collect::<Vec<_>>().join(","),
        false => probed_prose(line, probe),
    };
    text.split('\n').enumerate().map(probed_line).collect::<Vec<_>>().join("\n")
}

fn probed_cell(cell: &str) -> String {
    if cell.contains(char::is_alphabetic) {
        format!("\"{cell} {}\"", PROBE.replace('"', "\"\""))
    } else {
        cell.to_owned()
    }
}

fn probed_prose(line: &str, probe: &str) -> String {
    if line.contains(char::is_alphabetic) { format!("{line} {probe}") } else { line.to_owned() }
}
