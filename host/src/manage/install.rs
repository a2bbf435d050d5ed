//! Installations that the management page starts.
//!
//! The host fetches the source and asks for consent. Building and verifying are left to an
//! `opkit register` process, which comes back through the API like any other.

use std::collections::VecDeque;
use std::process::Stdio;
use std::sync::Arc;

use opkit_sdk_schema::{Diagnostic, Package};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio_util::sync::CancellationToken;

use crate::api::{Install, InstallProgress, InstallRequest, InstallStatus};
use crate::db::blocking;
use crate::events::Notice;
use crate::source::Checkout;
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
            let (status, diagnostics) =
                match job.cancelled.run_until_cancelled(host.install(&job, request)).await {
                    Some(Ok(Verdict { ok: true, diagnostics })) => (InstallStatus::Installed, diagnostics),
                    Some(Ok(Verdict { diagnostics, .. })) => (InstallStatus::Failed, diagnostics),
                    Some(Err(error)) => (InstallStatus::Failed, vec![error.into()]),
                    None => (InstallStatus::Cancelled, Vec::new()),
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
        let checkout = Source::fetch(&request.source, &self.home).await?;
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
            job.confirmed.cancelled().await;
            job.update(self, |install| install.status = InstallStatus::Verifying);
        }
        let _busy = self.activity.extend();
        let verdict = self.spawn_register(job, &checkout, &request, replace).await.map_err(|error| {
            Error::new("machine/register", format!("cannot run `opkit register`: {error}"))
        })?;
        if !verdict.ok {
            checkout.keep();
        }
        Ok(verdict)
    }

    async fn spawn_register(
        &self,
        job: &Job,
        checkout: &Checkout,
        request: &InstallRequest,
        replace: bool,
    ) -> std::io::Result<Verdict> {
        let mut register = tokio::process::Command::new(std::env::current_exe()?)
            .args(["register", "--json", "--events"])
            .arg(&checkout.folder)
            .arg(format!("--source={}", checkout.source))
            .args(request.allow.iter().map(|glob| format!("--allow={glob}")))
            .args(request.trust.then_some("--trust"))
            .args(replace.then_some("--replace"))
            .env("OPKIT_HOME", self.home.root())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut lines = BufReader::new(register.stdout.take().expect("stdout is piped")).lines();
        let mut last = String::new();
        while let Some(line) = lines.next_line().await? {
            if let Ok(progress) = serde_json::from_str::<InstallProgress>(&line) {
                job.update(self, |install| install.progress = Some(progress));
            }
            last = line;
        }
        let status = register.wait().await?;
        serde_json::from_str(&last)
            .map_err(|_| std::io::Error::other(format!("it ended without a verdict ({status})")))
    }
}
