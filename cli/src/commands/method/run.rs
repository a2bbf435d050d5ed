//! `opkit method run`.

use std::path::PathBuf;
use std::time::Duration;

use opkit_host::Result;
use opkit_host::methods::{MethodRun, MethodSummary};
use opkit_sdk_schema::{Diagnostic, RunStatus, words};

use crate::commands::hosted::{conclude, connect, follow, read_json};
use crate::output::{Outcome, Terminal};

/// A run that is over by then needs no second request.
const FIRST_WAIT: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Arguments {
    /// The version may be left out where only one is installed
    #[arg(value_name = "ID@VERSION")]
    reference: String,
    /// The folder that `read`, `list`, `search` and apps work on [default: the working folder]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Let this run use a tool that the method declares; may be repeated
    #[arg(long = "allow-tool", value_name = "NAME", value_delimiter = ',')]
    allow_tools: Vec<String>,
    /// Run an exported function instead of the entry
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The function's arguments: a JSON object, @FILE, or - for stdin
    #[arg(long, value_name = "JSON", requires = "function", allow_hyphen_values = true)]
    input: Option<String>,
    /// The task at hand, which the model is told at each of its steps
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// Makes a repeat of this command give the first run instead of a second
    #[arg(long)]
    key: Option<String>,
    /// Print the run's id and leave it going
    #[arg(long)]
    no_wait: bool,
}

impl Arguments {
    pub async fn run(self, terminal: &Terminal) -> Result<Outcome> {
        let Self { reference, project, allow_tools, function, input, prompt, key, no_wait } = self;
        let input = input.map(|input| read_json(&input, "--input")).transpose()?;
        let client = connect().await?;
        let method = client.method(&reference, 0).await?.method;
        let mut warnings = unused(&method, &allow_tools);
        let withheld = withheld(&method, &allow_tools);
        let project = project.or_else(|| super::working_folder().filter(|_| !method.tools.is_empty()));
        let request = MethodRun { function, input, prompt, project, allow_tools, request_key: key };
        let run = client
            .run_method(&method.reference(), request, if no_wait { Duration::ZERO } else { FIRST_WAIT })
            .await?;
        let run = if no_wait { run } else { follow(&client, run, terminal).await? };
        // A run that failed for want of a tool says so itself.
        warnings.extend(withheld.filter(|_| run.status != RunStatus::Failed));
        let hash = run.input["hash"].clone();
        let outcome = conclude(&client, run, terminal).await?;
        Ok(outcome
            .with_diagnostics(warnings)
            .with("id", method.id)
            .with("version", method.version)
            .with("hash", hash))
    }
}

fn unused(method: &MethodSummary, allowed: &[String]) -> Vec<Diagnostic> {
    let warning = |tool: &String| {
        Diagnostic::warning("method/unused-tool", format!("the method does not use the tool `{tool}`"))
            .hint(words::suggest(tool, method.tools.iter().map(String::as_str)))
    };
    allowed.iter().filter(|tool| !method.tools.contains(tool)).map(warning).collect()
}

/// The model works on without such tools, and the result may be the poorer for it.
fn withheld(method: &MethodSummary, allowed: &[String]) -> Option<Diagnostic> {
    let is_allowed = |tool: &&String| {
        allowed.contains(tool) || method.allowed.iter().any(|standing| standing.tool == **tool)
    };
    let tools: Vec<_> =
        method.tools.iter().filter(|tool| !is_allowed(tool)).map(|tool| format!("`{tool}`")).collect();
    let message = format!("the method was not allowed {}, which it declares", tools.join(", "));
    (!tools.is_empty())
        .then(|| Diagnostic::warning("method/tool-withheld", message).hint("`--allow-tool NAME` allows one."))
}
