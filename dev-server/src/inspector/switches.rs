//! Bad days on demand. The page slows its own replies; the model's are slowed or failed here.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use opkit_host::model::{Gate, ModelError, Reason};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Inspector;

const SLOW_MODEL: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Switches {
    slow_replies: bool,
    failing_model: bool,
}

pub(super) async fn put(State(inspector): State<Inspector>, Json(switches): Json<Switches>) {
    *inspector.0.switches.lock() = switches;
    inspector.announce();
}

pub(super) fn model_gate(switches: Arc<Mutex<Switches>>) -> Gate {
    Arc::new(move || {
        let Switches { slow_replies, failing_model } = *switches.lock();
        Box::pin(async move {
            if slow_replies {
                tokio::time::sleep(SLOW_MODEL).await;
            }
            if failing_model {
                let message = "the model failed on purpose: the inspector's switch is on";
                return Err(ModelError {
                    http_status: Some(500),
                    ..ModelError::new(Reason::Server, message)
                });
            }
            Ok(())
        })
    })
}
