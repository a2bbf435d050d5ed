//! What this machine has and lacks. Each part is really tried, not just looked for.

use opkit_host::Home;
use opkit_host::model::ModelConfig;
use opkit_host::runner::{Python, RunnerError, confinement};
use opkit_sdk_schema::Diagnostic;
use opkit_test_harness::browser::{self, Browser};
use serde_json::json;

use crate::output::{Outcome, style};
use crate::tasks::blocking;

/// What was found, or what is wrong and how to mend it.
type Finding = Result<String, Diagnostic>;

pub async fn examine() -> Outcome {
    let home = Home::from_env().and_then(|home| Ok((home.config()?, home))).map_err(Diagnostic::from);
    let python = blocking(|| Python::find().map_err(lack));
    let (python, browser) = tokio::join!(python, start_browser());
    let mut findings = vec![
        ("home", home.as_ref().map(|(_, home)| home.root().display().to_string()).map_err(Clone::clone)),
        ("browser", browser),
        ("python", python.map(|python| format!("{} at {}", python.version, python.executable.display()))),
        ("confinement", confinement().map_err(lack)),
    ];
    if let Ok((config, _)) = home {
        findings.push(("model", model(config.model)));
    }
    findings.extend([
        (
            "git",
            optional("git", "installing an app from a git URL", "Install git with your package manager."),
        ),
        ("npm", optional("npm", "apps that use npm packages", "Install Node.js with your package manager.")),
    ]);

    let lines = findings.iter().map(|(name, finding)| match finding {
        Ok(found) => format!("{}  {name:<12} {}\n", style::good("ok     "), style::plain(found)),
        Err(lack) if lack.is_error() => format!("{}  {name}\n", style::bad("missing")),
        Err(_) => format!("{}  {name}\n", style::caution("not set")),
    });
    let checks = findings
        .iter()
        .map(|(name, finding)| json!({"name": name, "ok": finding.is_ok(), "found": finding.as_ref().ok()}));
    Outcome::done(lines.collect::<String>())
        .with("checks", checks.collect::<Vec<_>>())
        .with_diagnostics(findings.into_iter().filter_map(|(_, finding)| finding.err()))
}

async fn start_browser() -> Finding {
    let started = async {
        Browser::launch().await?.new_page().await?;
        browser::find(false)
    };
    started.await.map(|program| program.display().to_string()).map_err(|error| error.diagnostic(false))
}

fn lack(error: RunnerError) -> Diagnostic {
    opkit_host::Error::from(error).into()
}

/// No call is made: it would cost money.
fn model(config: ModelConfig) -> Finding {
    config.with_env().default_label().map_err(|error| {
        Diagnostic::warning("machine/no-model", error.message)
            .hint("Only `serve` needs a model, for apps that call one.")
    })
}

fn optional(program: &str, purpose: &str, remedy: &str) -> Finding {
    which::which(program).map(|path| path.display().to_string()).map_err(|_| {
        let message = format!("{program} is not on the PATH; it is needed only for {purpose}");
        Diagnostic::warning(format!("machine/no-{program}"), message).hint(remedy)
    })
}
