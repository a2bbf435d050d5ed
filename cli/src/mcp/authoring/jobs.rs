//! Work on a draft that may outlast a call. Repeating the call waits for the same work.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use opkit_sdk_schema::Diagnostic;
use serde_json::json;
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;

use super::drafts::{Draft, revision};
use crate::mcp::tool::{Call, Reply};
use crate::tasks::blocking;

/// At most one for each draft, since they all build into its folder.
#[derive(Default)]
pub struct Jobs(Mutex<HashMap<String, Arc<Job>>>);

struct Job {
    /// The request, and the revision that it is about.
    identity: (String, String),
    cancel: CancellationToken,
    progress: watch::Receiver<String>,
    reply: watch::Receiver<Option<Reply>>,
}

/// What a job works with.
pub struct Work {
    pub draft: Draft,
    pub revision: String,
    pub cancel: CancellationToken,
    pub progress: watch::Sender<String>,
}

impl Job {
    async fn ended(&self) -> Reply {
        let reply = self.reply.clone().wait_for(Option::is_some).await.ok().and_then(|reply| reply.clone());
        reply.unwrap_or_else(|| Diagnostic::error("machine/internal", "opkit failed at this work").into())
    }
}

impl Jobs {
    /// Joins the draft's job if it is for the same `request` and sources, and otherwise replaces it.
    pub async fn run(
        call: Call,
        draft: &str,
        request: String,
        patience: Duration,
        work: impl FnOnce(Work) -> Result<Reply, Diagnostic> + Send + 'static,
    ) -> Result<Reply, Diagnostic> {
        let draft = call.server.drafts.find(draft)?;
        let (name, read) = (draft.name.clone(), draft.clone());
        let revision = blocking(move || Ok(revision(&read.sources()?))).await?;
        let jobs = &call.server.jobs;
        let job = jobs.join_or_start(draft, (request, revision), work).await;

        let mut progress = job.progress.clone();
        progress.mark_changed();
        let (mut ended, mut deadline) =
            (std::pin::pin!(job.ended()), std::pin::pin!(tokio::time::sleep(patience)));
        loop {
            tokio::select! {
                biased;
                reply = &mut ended => {
                    jobs.0.lock().await.retain(|_, kept| !Arc::ptr_eq(kept, &job));
                    return Ok(reply);
                }
                () = &mut deadline => break,
                Ok(()) = progress.changed() => drop(call.progress.send_replace(progress.borrow_and_update().clone())),
            }
        }
        let progress = progress.borrow().clone();
        let text = format!("Still working on `{name}`: {progress}. Repeat this call to wait for the result.");
        Ok(Reply::new(text, json!({ "status": "running", "progress": progress })))
    }

    async fn join_or_start(
        &self,
        draft: Draft,
        identity: (String, String),
        work: impl FnOnce(Work) -> Result<Reply, Diagnostic> + Send + 'static,
    ) -> Arc<Job> {
        let mut jobs = self.0.lock().await;
        let earlier = jobs.get(&draft.name).cloned();
        if let Some(earlier) = &earlier {
            if earlier.identity == identity {
                return earlier.clone();
            }
            // Work on sources that have since changed is worthless; other work only goes first.
            if earlier.identity.1 != identity.1 {
                earlier.cancel.cancel();
            }
        }
        let (progress, progress_seen) = watch::channel("building".to_owned());
        let (reply, reply_seen) = watch::channel(None);
        let cancel = CancellationToken::new();
        let given =
            Work { draft: draft.clone(), revision: identity.1.clone(), cancel: cancel.clone(), progress };
        tokio::spawn(async move {
            if let Some(earlier) = earlier
                && given.cancel.run_until_cancelled(earlier.ended()).await.is_none()
            {
                earlier.cancel.cancel();
                earlier.ended().await;
            }
            reply.send_replace(Some(blocking(move || work(given)).await.unwrap_or_else(Reply::from)));
        });
        let job = Arc::new(Job { identity, cancel, progress: progress_seen, reply: reply_seen });
        jobs.insert(draft.name, job.clone());
        job
    }

    /// Stops all work, and waits until its browsers, hosts and folders are gone.
    pub async fn abandon(&self) {
        let jobs = std::mem::take(&mut *self.0.lock().await);
        jobs.values().for_each(|job| job.cancel.cancel());
        for job in jobs.values() {
            job.ended().await;
        }
    }
}
