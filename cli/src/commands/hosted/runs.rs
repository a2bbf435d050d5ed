//! Running operations, and following their runs.

use std::fmt::Write;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use opkit_host::api::{RunWithEvents, Submission};
use opkit_host::{Client, Error, Result, runner};
use opkit_sdk_schema::{Diagnostic, Run, RunStatus, json, limits};
use serde_json::Value;

use super::connect;
use super::listing::table;
use crate::output::{Outcome, Terminal, style};

/// How long each request waits, and so how often progress is shown anew.
const POLL: Duration = Duration::from_millis(250);
/// Room for the largest input, however it is indented or escaped.
const MOST_READ_BYTES: usize = 16 * limits::MESSAGE_BYTES;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run an operation that an app offers to agents, until it ends or asks
    #[command(after_help = "\
Examples:
  opkit run local.notes add_note --input '{\"text\": \"Buy tea\"}'
  opkit run local.reader summarize --project . --input @request.json --no-wait")]
    Run {
        id: String,
        operation: String,
        /// The input: JSON, @FILE, or - for stdin
        #[arg(long, value_name = "JSON", default_value = "{}", allow_hyphen_values = true)]
        input: String,
        /// Makes a repeat of this command give the first run instead of a second
        #[arg(long)]
        key: Option<String>,
        /// The project, for an app that works on one
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
        /// Print the run's id and leave it going
        #[arg(long)]
        no_wait: bool,
    },
    /// Show how a run is doing
    #[command(after_help = "Example:\n  opkit status app_3f9c… --wait --log")]
    Status {
        run: String,
        /// Wait until it ends or asks
        #[arg(long)]
        wait: bool,
        /// Add what it printed, and its model calls
        #[arg(long)]
        log: bool,
    },
    /// Stop a run and everything that it started
    #[command(after_help = "Example:\n  opkit cancel app_3f9c…")]
    Cancel { run: String },
    /// Answer the question that a run is waiting on
    #[command(after_help = "Example:\n  opkit answer app_3f9c… '\"yes\"' --wait")]
    Answer {
        run: String,
        /// JSON, @FILE, or - for stdin
        #[arg(value_name = "JSON", allow_negative_numbers = true)]
        answer: String,
        /// Then wait until the run ends or asks again
        #[arg(long)]
        wait: bool,
    },
    /// List an app's latest runs
    #[command(after_help = "Example:\n  opkit runs local.notes")]
    Runs {
        id: String,
        /// The project, for an app that works on one
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
    },
}

impl Command {
    pub async fn run(self, terminal: &Terminal) -> Result<Outcome> {
        match self {
            Self::Run { id, operation, input, key, project, no_wait } => {
                let submission = Submission {
                    operation,
                    input: read_json(&input, "--input")?,
                    request_key: key,
                    digest: None,
                };
                let client = connect().await?.as_agent();
                let instance = client.open(&id, project.as_deref()).await?.instance_id;
                let run =
                    client.submit(&instance, submission, if no_wait { Duration::ZERO } else { POLL }).await?;
                let run = if no_wait { run } else { follow(&client, run, terminal).await? };
                conclude(&client, run, terminal).await
            }
            Self::Status { run: id, wait, log } => {
                let client = connect().await?;
                if wait {
                    follow(&client, client.run(&id, POLL).await?, terminal).await?;
                }
                let RunWithEvents { run, events } = client.status(&id, 0).await?;
                let run = run.parse()?;
                let mut text = describe(&run);
                if !log {
                    return Ok(Outcome::done(text).with("run", run).with("events", events));
                }
                let log = client.run_log(&id).await?;
                for call in &log.model_calls {
                    let outcome =
                        call.pointer("/reply/text").or(call.pointer("/error/message")).unwrap_or_default();
                    let (prompt, outcome) = (json::excerpt(&call["prompt"]), json::excerpt(outcome));
                    let _ =
                        writeln!(text, "  model     {} → {}", style::plain(prompt), style::plain(outcome));
                }
                let outcome = Outcome::done(format!("{text}\n{}", style::plain(&log.log)))
                    .with("run", run)
                    .with("events", events);
                Ok(outcome.with("log", log.log).with("model_calls", log.model_calls))
            }
            Self::Cancel { run } => {
                let run = connect().await?.cancel(&run).await?;
                Ok(Outcome::done(describe(&run)).with("run", run))
            }
            Self::Answer { run, answer, wait } => {
                let (answer, client) = (read_json(&answer, "the answer")?, connect().await?);
                let Run { id, question, status, .. } = client.run(&run, Duration::ZERO).await?;
                let question = question.ok_or_else(|| {
                    Error::new("not-waiting", format!("the run is {status}, and waits for no answer"))
                })?;
                let run = client.answer(&id, &question.request_id, answer).await?;
                let run = if wait { follow(&client, run, terminal).await? } else { run };
                conclude(&client, run, terminal).await
            }
            Self::Runs { id, project } => {
                let client = connect().await?;
                let runs = client.runs(&client.open(&id, project.as_deref()).await?.instance_id).await?;
                let rows = runs.iter().map(|run| {
                    [run.id.clone(), run.created_at.clone(), run.operation.clone(), run.status.to_string()]
                });
                Ok(Outcome::done(if runs.is_empty() { "No runs yet.".into() } else { table("", rows) })
                    .with("runs", runs))
            }
        }
    }
}

pub fn read_json(argument: &str, what: &str) -> Result<Value> {
    let read = |source: &mut dyn Read| {
        let mut bytes = Vec::new();
        source.take(MOST_READ_BYTES as u64).read_to_end(&mut bytes).map(|_| bytes)
    };
    let unreadable =
        |error: &dyn std::error::Error| Error::new("usage/json", format!("cannot read {argument}: {error}"));
    let bytes = match argument.strip_prefix('@') {
        Some(path) => File::open(path).and_then(|mut file| read(&mut file)),
        None if argument == "-" => read(&mut std::io::stdin()),
        None => Ok(argument.into()),
    };
    let bytes = bytes.map_err(|error| unreadable(&error))?;
    if bytes.len() >= MOST_READ_BYTES {
        return Err(Error::too_large(what, limits::MESSAGE_BYTES));
    }
    let text = String::from_utf8(bytes).map_err(|error| unreadable(&error))?;
    opkit_host::json::parse_message(text.trim_start_matches('\u{feff}'), what).map_err(|error| {
        match error.code.as_str() {
            "invalid-json" => Error::new("usage/json", format!("{what}: {error}")).hint(
                "Text needs its own quotes inside the shell's, as in '\"yes\"' or '{\"text\": \"hello\"}'.",
            ),
            _ => error,
        }
    })
}

/// Waits until the run ends or asks. Ctrl-C stops the waiting, and not the run.
pub async fn follow(client: &Client, mut run: Run, terminal: &Terminal) -> Result<Run> {
    let is_going = |run: &Run| !run.status.is_final() && run.question.is_none();
    if !is_going(&run) {
        return Ok(run);
    }
    let spinner = terminal.progress(format!("Running {}", run.operation));
    let mut interrupt = std::pin::pin!(tokio::signal::ctrl_c());
    while is_going(&run) {
        if !run.progress.is_null() {
            spinner.set_message(format!(
                "Running {}: {}",
                run.operation,
                style::plain(json::excerpt(&run.progress))
            ));
        }
        run = tokio::select! {
            latest = client.run(&run.id, POLL) => latest?,
            _ = &mut interrupt => {
                return Err(Error::new("run/detached", "stopped waiting; the run goes on")
                    .hint(format!("`opkit cancel {0}` stops it, and `opkit status {0}` follows it.", run.id)));
            }
        };
    }
    Ok(run)
}

/// Text as it is, and anything else as JSON.
fn show(value: &Value) -> String {
    style::plain(value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned))
}

/// A completed run prints its result alone, so that it can be piped.
pub async fn conclude(client: &Client, run: Run, terminal: &Terminal) -> Result<Outcome> {
    let failure = match run.status {
        RunStatus::Completed => return Ok(Outcome::done(show(&run.result)).with("run", run)),
        RunStatus::Running | RunStatus::Cancelling => {
            return Ok(Outcome::done(describe(&run)).with("run", run));
        }
        RunStatus::Cancelled => {
            Diagnostic::error("run/cancelled", format!("the run {} was cancelled", run.id))
        }
        RunStatus::Interrupted => {
            Diagnostic::error("run/interrupted", format!("the host stopped during the run {}", run.id))
                .hint("Nothing resumes by itself. Check the app's state, then run it again with a new key.")
        }
        RunStatus::Failed => {
            let log = client.run_log(&run.id).await?.log;
            if !log.is_empty() {
                terminal.note(style::faint(log.trim_end()));
            }
            let message = run.error.clone().unwrap_or_default();
            // A Python that ran at all has left a traceback.
            let lack = log
                .is_empty()
                .then(|| runner::Python::find().err().or(runner::confinement().err()))
                .flatten();
            let code = lack.filter(|lack| lack.sentence() == message).map_or("run/failed", |lack| lack.code);
            Diagnostic::error(code, message)
        }
    };
    Ok(Outcome::from(failure).with("run", run))
}

fn describe(run: &Run) -> String {
    let status = match run.status {
        RunStatus::Completed => style::good(run.status),
        RunStatus::Failed | RunStatus::Interrupted => style::bad(run.status),
        _ => style::caution(run.status),
    };
    let question = run.question.as_ref();
    let facts = [
        ("progress", (!run.status.is_final() && !run.progress.is_null()).then(|| show(&run.progress))),
        ("result", (run.status == RunStatus::Completed).then(|| show(&run.result))),
        ("error", run.error.as_ref().map(style::plain)),
        ("question", question.map(|question| show(&question.question))),
        ("schema", question.and_then(|question| question.schema.as_ref()).map(style::plain)),
        ("answer", question.map(|_| style::link(format!("opkit answer {} JSON", run.id)))),
    ];
    let mut text = format!("{}  {}  {status}\n", run.id, run.operation);
    for (name, fact) in facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))) {
        let _ = writeln!(text, "  {name:8}  {}", fact.replace('\n', "\n            "));
    }
    text
}
