//! Installations that the management page starts.
//!
//! The host fetches the source and asks for consent. Building and verifying are left to an
//! `opkit register` process, which comes back through the API like any other.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::process::Stdio;
use std::sync::Arc;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use opkit_sdk_schema::{Diagnostic, Package};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio_util::sync::CancellationToken;

use crate::api::{Install, InstallProgress, InstallRequest, InstallStatus};
use crate::db::blocking;
use crate::events::Notice;
use crate::{Error, Host, Result, Source, ids};

const KEPT_INSTALLS: usize = 20;

/// The newest first.
#[derive(Default)]
pub struct Installs(Mutex<VecDeque<Arc<Job>>>);

struct Job {
    install: Mutex<Install>,
    confirmed: CancellationToken,
    cancelled: CancellationToken,
}

impl Job {
    fn update(&self, host: &Host, change: impl FnOnce(&mut Install)) {
        let mut install = self.install.lock();
        change(&mut install);
        host.events.publish(Notice::Install { install: &install });
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let cancelled = || Error::new("cancelled", "the installation was cancelled");
        self.cancelled.run_until_cancelled(work).await.ok_or_else(cancelled)
    }

    fn is_going(&self) -> bool {
        use InstallStatus::{Confirming, Fetching, Verifying};
        matches!(self.install.lock().status, Fetching | Confirming | Verifying)
    }
}

/// The last line that `opkit register --json --events` prints.
#[derive(Deserialize)]
struct Verdict {
    ok: bool,
    diagnostics: Vec<Diagnostic>,
}

impl Host {
    /// The oldest first.
    pub fn installs(&self) -> Vec<Install> {
        self.installs.0.lock().iter().rev().map(|job| job.install.lock().clone()).collect()
    }

    pub fn start_install(&self, mut request: InstallRequest) -> Result<Install> {
        request.source = request.source.trim().into();
        let install = Install { id: ids::random(), source: request.source.clone(), ..Install::default() };
        let (confirmed, cancelled) = (CancellationToken::new(), self.stopping.child_token());
        let job = Arc::new(Job { install: Mutex::new(install.clone()), confirmed, cancelled });
        {
            let mut jobs = self.installs.0.lock();
            if jobs.len() >= KEPT_INSTALLS {
                let oldest_ended = jobs.iter().rposition(|job| !job.is_going());
                let busy = || {
                    Error::new(
                        "busy",
                        format!("the limit of {KEPT_INSTALLS} installations at once is reached"),
                    )
                };
                jobs.remove(oldest_ended.ok_or_else(busy)?);
            }
            jobs.push_front(job.clone());
        }
        job.update(self, |_| ());
        let host = self.clone();
        tokio::spawn(async move {
            let (status, diagnostics) = match host.install(&job, request).await {
                Ok(Verdict { ok: true, diagnostics }) => (InstallStatus::Installed, diagnostics),
                _ if job.cancelled.is_cancelled() => (InstallStatus::Cancelled, Vec::new()),
                Ok(Verdict { diagnostics, .. }) => (InstallStatus::Failed, diagnostics),
                Err(error) => (InstallStatus::Failed, vec![error.into()]),
            };
            job.update(&host, |install| {
                (install.status, install.diagnostics, install.progress) = (status, diagnostics, None)
            });
        });
        Ok(install)
    }

    /// Lets an installation that waits for consent go on, or ends one at any stage.
    pub fn decide_install(&self, id: &str, go_on: bool) -> Result<Install> {
        let job = self.installs.0.lock().iter().find(|job| job.install.lock().id == id).cloned();
        let job = job.ok_or_else(|| Error::new("not-found", "there is no such installation"))?;
        let install = job.install.lock().clone();
        match (go_on, install.status) {
            (true, InstallStatus::Confirming) => job.confirmed.cancel(),
            (true, _) => {
                return Err(Error::new("not-waiting", "this installation is not waiting for consent"));
            }
            (false, _) => job.cancelled.cancel(),
        }
        Ok(install)
    }

    async fn install(&self, job: &Job, request: InstallRequest) -> Result<Verdict> {
        let busy = self.activity.extend();
        let checkout = job.unless_cancelled(Source::fetch(&request.source, &self.home)).await??;
        let folder = checkout.folder.clone();
        let manifest = match blocking(move || Ok(Package::read(&folder).into_result())).await? {
            Ok((package, _)) => package.manifest,
            Err(diagnostics) => return Ok(Verdict { ok: false, diagnostics }),
        };
        let id = manifest.id.clone();
        let present = self.catalog.call(move |catalog| catalog.app(&id)).await?;
        let added = present.as_ref().map(|app| app.version.lacks(&manifest.capabilities)).unwrap_or_default();
        let other_source =
            present.map(|app| app.source).filter(|source| !Source::same(source, &checkout.source));
        let (replace, needs_consent) = (other_source.is_some(), other_source.is_some() || !added.is_empty());
        job.update(self, |install| {
            (install.application_id, install.title) = (Some(manifest.id), Some(manifest.title));
            (install.added_capabilities, install.replaces_source) = (added, other_source);
            install.status = if needs_consent { InstallStatus::Confirming } else { InstallStatus::Verifying };
        });
        // A question that nobody is looking at keeps no host alive.
        drop(busy);
        if needs_consent {
            job.unless_cancelled(job.confirmed.cancelled()).await?;
            job.update(self, |install| install.status = InstallStatus::Verifying);
        }
        let _busy = self.activity.extend();
        let arguments = checkout.register_arguments(&request.allow, request.trust, replace);
        let verdict = self.spawn_register(job, arguments).await;
        verdict
            .map_err(|error| Error::new("machine/register", format!("cannot run `opkit register`: {error}")))
    }

    async fn spawn_register(&self, job: &Job, arguments: Vec<OsString>) -> std::io::Result<Verdict> {
        let mut register = tokio::process::Command::new(std::env::current_exe()?)
            .args(arguments)
            .args(["--json", "--events"])
            .env("OPKIT_HOME", self.home.root())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut lines = BufReader::new(register.stdout.take().expect("stdout is piped")).lines();
        let (mut last, mut pid) = (String::new(), register.id());
        loop {
            tokio::select! {
                line = lines.next_line() => {
                    let Some(line) = line? else { break };
                    if let Ok(progress) = serde_json::from_str::<InstallProgress>(&line) {
                        job.update(self, |install| install.progress = Some(progress));
                    }
                    last = line;
                }
                // Asked and not killed, so that it clears up and says whether it had already registered.
                () = job.cancelled.cancelled(), if pid.is_some() => {
                    pid.take().map(|pid| kill(Pid::from_raw(pid as i32), Signal::SIGTERM));
                }
            }
        }
        let status = register.wait().await?;
        serde_json::from_str(&last)
            .map_err(|_| std::io::Error::other(format!("it ended without a verdict ({status})")))
    }
}
