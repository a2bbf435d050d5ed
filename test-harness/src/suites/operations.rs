//! Each operation, called as an agent would with its schema's examples and with generated inputs.

use std::rc::Rc;

use opkit_host::model::example_value;
use opkit_sdk_schema::json::excerpt;
use opkit_sdk_schema::schema::Validator;
use opkit_sdk_schema::{MANIFEST_FILE, Run, RunStatus, Scenario};
use serde_json::{Value, json};

use super::{Case, Material};
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict, failure_of};
use crate::report::EventKind;
use crate::stage::{Script, Session};

const MOST_GENERATED: usize = 12;

/// Exceptions that nobody raises on purpose to refuse an input.
const SLIPS: [&str; 7] = [
    "KeyError",
    "TypeError",
    "AttributeError",
    "IndexError",
    "NameError",
    "UnboundLocalError",
    "ZeroDivisionError",
];

pub(super) fn cases(material: &Material) -> Vec<Case> {
    let mut cases = Vec::new();
    for (name, operation) in &material.app.manifest().operations {
        // Scenarios that use the operation come first: they have the files, data and replies that it needs.
        let mut settings = material.cleans.to_vec();
        settings.sort_by_key(|clean| first_use(clean, name).is_none());
        for (number, example) in (1..).zip(examples(&operation.input)) {
            let (name, settings) = (name.clone(), settings.clone());
            cases.push(Case::new(format!("operations/{name}/example-{number}"), async move |session| {
                try_example(session, &settings, &name, &example).await
            }));
        }
        let (name, inputs) = (name.clone(), generated(&operation.input));
        cases.push(Case::new(format!("operations/{name}/generated"), async move |session| {
            try_generated(session, settings.first(), &name, &inputs).await
        }));
    }
    cases
}

fn first_use(clean: &Clean, operation: &str) -> Option<usize> {
    clean.played.iter().position(|played| played.effects.runs.iter().any(|run| run.operation == operation))
}

async fn set_up(
    session: &mut Session,
    setting: Option<&Rc<Clean>>,
    operation: &str,
    has_data: bool,
) -> Verdict {
    let Some(clean) = setting else { return session.begin(&Scenario::default(), Script::default()).await };
    let scenario = clean.plot.scenario.clone();
    session
        .begin(&Scenario { start: scenario.start.filter(|_| has_data), ..scenario }, clean.script())
        .await?;
    session.take.script.rewind(clean.model_calls_before(first_use(clean, operation).unwrap_or_default()));
    Ok(())
}

/// An example may name a record or a file, so it need only work in one of the settings that there are.
async fn try_example(
    session: &mut Session,
    settings: &[Rc<Clean>],
    operation: &str,
    input: &Value,
) -> Verdict {
    let complete = async |session: &mut Session| {
        let run = call(session, operation, input).await?;
        let Some(error) = run.error else { return Ok(()) };
        let fix = "Mend the operation, or the example, which agents copy. On a new instance it may refuse with a `ValueError`, if it works on some scenario's data.";
        let message = format!("`{operation}` fails on its own example {}", excerpt(input));
        Finding::new("verify/example-fails", message, fix)
            .seen(error)
            .in_source(manifest())
            .certain()
            .standalone()
            .fail()
    };
    set_up(session, settings.first(), operation, false).await?;
    let Some(failure) = failure_of(complete(session).await)? else { return Ok(()) };
    // Refusing to work without data is a choice. Crashing is not.
    let is_refusal = failure.code == "verify/example-fails" && !failure.seen.as_deref().is_some_and(is_slip);
    for clean in settings.iter().filter(|_| is_refusal) {
        let stages = clean.plot.all().filter(|&index| index == 0 || clean.played[index].changes);
        for end in stages {
            let attempt = async |session: &mut Session| {
                clean.play_before(session, end + 1).await?;
                session
                    .take
                    .script
                    .rewind(clean.model_calls_before(first_use(clean, operation).unwrap_or_default()));
                complete(session).await
            };
            if session.experiment(attempt).await?.is_none() {
                return Ok(());
            }
        }
    }
    failure.fail()
}

async fn try_generated(
    session: &mut Session,
    setting: Option<&Rc<Clean>>,
    operation: &str,
    inputs: &[Value],
) -> Verdict {
    if inputs.is_empty() {
        return Err(Stop::skipped("no input that fits the schema could be generated"));
    }
    set_up(session, setting, operation, true).await?;
    let script = session.take.script.clone();
    for input in inputs {
        session.take.script = script.clone();
        let error = call(session, operation, input).await?.error.unwrap_or_default();
        if is_slip(&error) && session.evidence.warnings.is_empty() {
            let fix = "Narrow the `input` schema (`required`, `minLength`, `minimum`), or raise a `ValueError` that says what is wrong.";
            let message = format!("`{operation}` crashes on the valid input {}", excerpt(input));
            session.evidence.warnings.push(
                Finding::new("verify/input-crashes", message, fix)
                    .seen(error)
                    .in_source(manifest())
                    .warning()
                    .standalone(),
            );
            session.seal_evidence().await;
        }
    }
    Ok(())
}

/// Runs an operation to its end or its first question, and fails if its result does not fit.
async fn call(session: &mut Session, operation: &str, input: &Value) -> Verdict<Run> {
    session.evidence.note(EventKind::Action, format!("run `{operation}` with {}", excerpt(input)));
    session.submit(operation, input, &[]).await?.map_err(Stop::broken)?;
    session.finish_runs().await?;
    let run = session.last_run(operation).cloned().ok_or_else(|| Stop::broken("the run went missing"))?;
    session.cancel_live_runs().await?;
    match run.error.as_deref().filter(|error| run.status == RunStatus::Failed && is_bad_result(error)) {
        Some(error) => {
            let fix = "Return what the `output` schema promises on every path, or widen the schema.";
            let message = format!("the result of `{operation}` does not fit its `output` schema");
            Finding::new("verify/bad-result", message, fix)
                .seen(error)
                .in_source(manifest())
                .certain()
                .standalone()
                .fail()
        }
        None => Ok(run),
    }
}

pub(super) fn is_slip(error: &str) -> bool {
    SLIPS.iter().any(|slip| error.starts_with(slip))
}

/// In the words of the host or of Python's encoder. An operation's own refusal may speak of JSON too.
fn is_bad_result(error: &str) -> bool {
    error.starts_with("the result of `")
        || error.starts_with("TypeError: Object of type") && error.ends_with("is not JSON serializable")
        || error.starts_with("ValueError: Out of range float values")
}

fn manifest() -> Option<(String, Option<u32>)> {
    Some((MANIFEST_FILE.into(), None))
}

/// The schema's own examples, or else one put together from those of its properties.
fn examples(schema: &Value) -> Vec<Value> {
    if let Some(examples) = schema["examples"].as_array() {
        return examples.clone();
    }
    let properties = schema["properties"].as_object().into_iter().flatten();
    let parts =
        properties.filter_map(|(name, property)| Some((name.clone(), property["examples"].get(0)?.clone())));
    let example: Value = parts.collect();
    let is_usable =
        example != json!({}) && Validator::new(schema).is_ok_and(|valid| valid.validate(&example).is_ok());
    Vec::from_iter(is_usable.then_some(example))
}

/// A typical input, the least that the schema allows, and the typical one with each property at an edge.
fn generated(schema: &Value) -> Vec<Value> {
    let typical = examples(schema).into_iter().next().unwrap_or_else(|| example_value(schema, "sample text"));
    let typical = if schema == &json!({}) { json!({}) } else { typical };
    let mut inputs = vec![typical.clone()];
    if let Some(members) = typical.as_object() {
        let is_required =
            |name: &String| schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        inputs.push(members.clone().into_iter().filter(|(name, _)| is_required(name)).collect());
        let properties = || schema["properties"].as_object().into_iter().flatten();
        for edge in 0..3 {
            for (name, property) in properties() {
                let mut input = typical.clone();
                input[name] = edges(property).into_iter().nth(edge).unwrap_or_else(|| typical[name].clone());
                inputs.push(input);
            }
        }
    }
    let Ok(validator) = Validator::new(schema) else { return Vec::new() };
    let mut valid = Vec::new();
    for input in inputs {
        if validator.validate(&input).is_ok() && !valid.contains(&input) && valid.len() < MOST_GENERATED {
            valid.push(input);
        }
    }
    valid
}

/// Values at the edge of what a property allows, and never large: a count may be a count of seconds.
fn edges(property: &Value) -> Vec<Value> {
    if let Some(choices) = property["enum"].as_array() {
        return choices.iter().rev().cloned().collect();
    }
    match property["type"].as_str() {
        Some("string") => vec![json!(""), json!("Zoë's \"日本語\"\n& more"), json!(" ")],
        Some("integer" | "number") => vec![property.get("minimum").cloned().unwrap_or(json!(0)), json!(-1)],
        Some("boolean") => vec![json!(false), json!(true)],
        Some("array") => vec![json!([])],
        Some("object") => vec![json!({})],
        _ => vec![Value::Null],
    }
}
