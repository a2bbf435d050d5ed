//! The only layer of retries.

use std::time::Duration;

use tokio::time::Instant;

use super::attempt::Attempt;
use super::{ModelConfig, ModelError, Reason, Reply};
use crate::runner::seconds;

pub(super) async fn until_reply(
    mut attempt: Attempt<'_, '_>,
    config: &ModelConfig,
    deadline: Instant,
) -> Result<Reply, ModelError> {
    let (mut attempts, mut retries) = (0, 0);
    loop {
        attempts += 1;
        let failure = match attempt.send().await {
            Ok(reply) => return Ok(Reply { attempts, ..reply }),
            Err(failure) => failure,
        };
        if attempt.enforce_format && rejects_format(&failure.error) {
            // The prompt still states the schema, and the reply is still checked against it.
            attempt.enforce_format = false;
            continue;
        }
        let wait = failure.wait.unwrap_or_else(|| backoff(config, retries));
        let time_left = deadline.saturating_duration_since(Instant::now());
        if !failure.retry || attempt.spoke || retries >= config.retries || wait >= time_left {
            return Err(failure.error);
        }
        retries += 1;
        tokio::time::sleep(wait).await;
    }
}

/// Each server supports a part of JSON Schema of its own, and some support none.
fn rejects_format(error: &ModelError) -> bool {
    let message = error.message.to_lowercase();
    error.reason == Reason::InvalidRequest
        && error.http_status.is_some()
        && ["response_format", "output_config", "schema"].iter().any(|word| message.contains(word))
}

fn backoff(config: &ModelConfig, retries: u32) -> Duration {
    seconds(config.retry_delay_s * f64::from(1 << retries.min(4)) * rand::random_range(0.75..=1.0))
}
