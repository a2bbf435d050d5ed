//! Runs a command's asynchronous parts.

use std::time::Duration;

use opkit_sdk_schema::Diagnostic;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};

use crate::output::Outcome;

/// A thread keeps the memory that it has freed until it ends.
const SPARE_THREADS_STAY: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Threads {
    /// Starts sooner, which suits a client.
    One,
    PerCore,
}

fn runtime(threads: Threads) -> Result<Runtime, Diagnostic> {
    let mut builder = match threads {
        Threads::One => Builder::new_current_thread(),
        Threads::PerCore => Builder::new_multi_thread(),
    };
    let built = builder.enable_all().thread_keep_alive(SPARE_THREADS_STAY).build();
    built.map_err(|error| Diagnostic::error("machine/threads", format!("cannot start: {error}")))
}

pub fn block_on(threads: Threads, command: impl Future<Output = impl Into<Outcome>>) -> Outcome {
    wait_for(threads, command).map_or_else(Outcome::from, Into::into)
}

/// The same for one step of a command that otherwise blocks.
pub fn wait_for<T>(threads: Threads, work: impl Future<Output = T>) -> Result<T, Diagnostic> {
    let runtime = runtime(threads)?;
    let done = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(done)
}

/// Does blocking work without holding up other tasks.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Diagnostic> + Send + 'static,
) -> Result<T, Diagnostic> {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|failure| {
        Err(Diagnostic::error("machine/internal", format!("opkit failed: {failure}")))
    })
}

/// From this call on, Ctrl-C and its kin resolve the future instead of ending the process.
pub fn interruption() -> Result<impl Future<Output = ()> + use<>, Diagnostic> {
    let listen = |kind| signal(kind).map_err(|error| Diagnostic::io("listen for Ctrl-C", &error));
    let (mut interrupt, mut terminate, mut hangup) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?, listen(SignalKind::hangup())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, _ = hangup.recv() => {} }
    })
}

/// The same for a command that blocks: `then` is called on another thread.
pub fn on_interrupt(then: impl FnOnce() + Send + 'static) -> Result<(), Diagnostic> {
    let runtime = runtime(Threads::One)?;
    let interrupted = runtime.block_on(async { interruption() })?;
    std::thread::spawn(move || {
        runtime.block_on(interrupted);
        then();
    });
    Ok(())
}
