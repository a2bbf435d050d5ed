//! Runs uv, or else pip, and explains its failures.

use std::io;
use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::Command;

use super::{Python, RunnerError};

/// Gets each line of an installation's progress.
pub type Progress<'a> = &'a (dyn Fn(&str) + Send + Sync);

pub(super) struct Install<'a> {
    pub python: &'a Python,
    pub requirements: &'a [String],
    /// Whether to add what the requirements depend on.
    pub resolve: bool,
    /// Whether to build source distributions, which runs their code unconfined.
    pub sources: bool,
}

pub(super) async fn run(
    install: &Install<'_>,
    target: &Path,
    progress: Progress<'_>,
) -> Result<(), RunnerError> {
    progress(&format!("Installing {}", install.requirements.join(", ")));
    let (reader, writer) = io::pipe()?;
    // The command is dropped with this statement, and our copies of the write end with it.
    let mut child = command(install, target).stdout(writer.try_clone()?).stderr(writer).spawn()?;
    let mut lines = BufReader::new(pipe::Receiver::from_owned_fd(reader.into())?).split(b'\n');
    let mut log = String::new();
    while let Some(line) = lines.next_segment().await? {
        let line = String::from_utf8_lossy(&line);
        if !line.trim().is_empty() {
            progress(line.trim());
            log.extend([&line, "\n"]);
        }
    }
    if child.wait().await?.success() { Ok(()) } else { Err(explain(install, &log).log(log)) }
}

fn command(install: &Install, target: &Path) -> Command {
    let python = &install.python.executable;
    let mut command;
    if let Ok(uv) = which::which("uv") {
        command = Command::new(uv);
        command.args([
            "pip",
            "install",
            "--compile-bytecode",
            "--no-progress",
            "--color",
            "never",
            "--python",
        ]);
        command.arg(python);
    } else {
        command = Command::new(python);
        command.args(["-I", "-m", "pip", "install", "--no-input", "--no-color", "--progress-bar", "off"]);
        command.args(["--disable-pip-version-check", "--no-warn-conflicts"]);
        command.envs([
            ("PIP_ROOT_USER_ACTION", "ignore"),
            ("PIP_USER", "0"),
            ("PIP_REQUIRE_VIRTUALENV", "0"),
        ]);
    }
    if !install.sources {
        command.args(["--only-binary", ":all:"]);
    }
    if !install.resolve {
        command.arg("--no-deps");
    }
    command.arg("--target").arg(target).arg("--").args(install.requirements);
    // Away from any project, whose files could pass for a requirement or for settings.
    command.current_dir(target).stdin(Stdio::null()).kill_on_drop(true);
    command
}

fn explain(install: &Install, log: &str) -> RunnerError {
    if log.contains("No module named pip") {
        let python = install.python.executable.display();
        return RunnerError::new(
            "machine/python",
            format!("{python} has no pip to install dependencies with"),
        )
        .hint("Install uv, or pip (on Debian and Ubuntu: apt install python3-pip).");
    }
    let requirements = install.requirements.join(", ");
    if ["Retrying (Retry(", "Failed to fetch"].iter().any(|sign| log.contains(sign)) {
        return RunnerError::new(
            "machine/network",
            format!("cannot install {requirements}: the index is unreachable"),
        )
        .hint("Check the network, or set PIP_INDEX_URL (for uv, UV_DEFAULT_INDEX).");
    }
    // pip ends with its verdict; uv words one over several lines, drawn as a tree.
    let verdict = log.lines().filter_map(|line| line.strip_prefix("ERROR: "));
    let cause = match verdict.rev().find(|line| !line.starts_with("ResolutionImpossible")) {
        Some(verdict) => verdict.to_owned(),
        None => {
            let lines = log.lines().skip_while(|line| !line.contains('×') && !line.starts_with("error"));
            let words = lines.flat_map(str::split_whitespace).filter(|word| word.is_ascii());
            words.take(120).collect::<Vec<_>>().join(" ")
        }
    };
    let hint = match install.sources {
        true => "Check each name and version in backend.dependencies.",
        false => "Check each name and version in backend.dependencies; one that has no wheel needs --trust.",
    };
    RunnerError::new("backend/dependencies", format!("cannot install {requirements}: {cause}")).hint(hint)
}
