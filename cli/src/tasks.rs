//! Runs a command's asynchronous part.

use opkit_sdk_schema::Diagnostic;
use tokio::runtime::Builder;

use crate::output::Outcome;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Threads {
    /// Starts sooner, which suits a client.
    One,
    PerCore,
}

pub fn block_on(threads: Threads, command: impl Future<Output = impl Into<Outcome>>) -> Outcome {
    let mut builder = match threads {
        Threads::One => Builder::new_current_thread(),
        Threads::PerCore => Builder::new_multi_thread(),
    };
    match builder.enable_all().build() {
        Ok(runtime) => {
            let outcome = runtime.block_on(command).into();
            runtime.shutdown_background();
            outcome
        }
        Err(error) => Diagnostic::error("machine/threads", format!("cannot start: {error}")).into(),
    }
}
