//! Tells what Python does: whether each new version imports, and what each run printed.

use opkit_host::runner::RunnerError;
use opkit_host::{Caller, Filter, Host, RunRef};
use opkit_sdk_schema::{Candidate, Diagnostic, MANIFEST_FILE, Run};
use serde_json::Value;

use crate::stage::Stage;
use crate::{Event, Listener};

/// Imports each new version, so that a mistake shows on saving and the next run starts warm.
pub(crate) async fn report_imports(host: &Host, stage: &Stage, listener: &Listener) {
    loop {
        let version = stage.next_version().await;
        let (problem, log) = match host.inspect_backend().await {
            Ok(Ok(defined)) => (undefined_operations(&version, &defined), String::new()),
            Ok(Err(error)) => (Some(diagnostic(&error)), error.log),
            Err(error) => (Some(error.into()), String::new()),
        };
        if stage.set_backend_problem(host, &version, problem.clone()) {
            listener(Event::Backend {
                ok: problem.is_none(),
                diagnostics: problem.into_iter().collect(),
                log,
            });
        }
    }
}

fn undefined_operations(version: &Candidate, defined: &[String]) -> Option<Diagnostic> {
    let manifest = version.manifest();
    let name = manifest.operations.keys().find(|name| !defined.contains(name))?;
    let error =
        Diagnostic::error("backend/operation", format!("the backend does not define the operation `{name}`"));
    Some(error.hint(format!("Add it to `{}`.", manifest.backend.as_ref()?.entry)).in_file(MANIFEST_FILE))
}

fn diagnostic(error: &RunnerError) -> Diagnostic {
    let (file, line) = error.place.clone().unzip();
    Diagnostic { hint: error.hint.clone(), file, line, ..Diagnostic::error(error.code, &error.message) }
}

pub(crate) async fn report_runs(host: &Host, listener: &Listener) {
    // A subscription that falls behind is dropped, and so is each one once the host stops.
    loop {
        let mut events = host.subscribe(Filter { only: Some(vec!["run".into()]), ..Filter::default() });
        while let Some(text) = events.next().await {
            let Some(run) = ended(&text) else { continue };
            let log = host
                .run_log(RunRef::new(&run.id), Caller::Person)
                .await
                .map(|log| log.log)
                .unwrap_or_default();
            listener(Event::Run {
                run: run.id,
                operation: run.operation,
                status: run.status,
                error: run.error,
                log,
            });
        }
        tokio::task::yield_now().await;
    }
}

fn ended(event: &str) -> Option<Run> {
    let mut event: Value = serde_json::from_str(event).ok()?;
    let is_status = event["event"]["type"] == "status";
    serde_json::from_value(event["run"].take()).ok().filter(|run: &Run| is_status && run.status.is_final())
}
