//! Pushed events, from whatever caused them to every listener.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::ws::Utf8Bytes;
use opkit_sdk_schema::Event;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use crate::api::Install;
use crate::json;

/// A listener this far behind is dropped. It catches up from the stored data when it reconnects.
const BACKLOG_BYTES: usize = 32 << 20;

/// Which events a listener wants. The default is all.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Filter {
    /// Leaves out the events of other instances.
    pub instance: Option<String>,
    /// Leaves out other types.
    pub only: Option<Vec<String>>,
}

impl Filter {
    fn admits(&self, kind: &str, instance: Option<&str>) -> bool {
        self.instance.as_deref().zip(instance).is_none_or(|(wanted, instance)| wanted == instance)
            && self.only.as_ref().is_none_or(|kinds| kinds.iter().any(|wanted| wanted == kind))
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum Notice<'a> {
    State { instance_id: &'a str, version: u64, value: &'a RawValue },
    Run { instance_id: &'a str, run: &'a RawValue, event: &'a Event },
    Closed { instance_id: &'a str, reason: &'a str },
    Catalog,
    Install { install: &'a Install },
}

struct Listener {
    filter: Filter,
    sender: mpsc::UnboundedSender<Utf8Bytes>,
    backlog: Arc<AtomicUsize>,
}

pub struct Subscription {
    receiver: mpsc::UnboundedReceiver<Utf8Bytes>,
    backlog: Arc<AtomicUsize>,
}

impl Subscription {
    /// The next event as JSON text; `None` once the host stops or the listener has fallen too far behind.
    pub async fn next(&mut self) -> Option<Utf8Bytes> {
        let text = self.receiver.recv().await?;
        self.backlog.fetch_sub(text.len(), Ordering::Relaxed);
        Some(text)
    }

    /// How many events wait.
    pub(crate) fn waiting(&self) -> usize {
        self.receiver.len()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Events(Arc<Mutex<Vec<Listener>>>);

impl Events {
    pub fn subscribe(&self, filter: Filter) -> Subscription {
        let (sender, receiver) = mpsc::unbounded_channel();
        let backlog = Arc::<AtomicUsize>::default();
        let mut listeners = self.0.lock();
        listeners.retain(|listener| !listener.sender.is_closed());
        listeners.push(Listener { filter, sender, backlog: backlog.clone() });
        Subscription { receiver, backlog }
    }

    pub fn are_wanted(&self, kind: &str, instance: Option<&str>) -> bool {
        self.0.lock().iter().any(|listener| listener.filter.admits(kind, instance))
    }

    pub fn publish(&self, notice: Notice) {
        let (kind, instance) = match notice {
            Notice::State { instance_id, .. } => ("state", Some(instance_id)),
            Notice::Run { instance_id, .. } => ("run", Some(instance_id)),
            Notice::Closed { instance_id, .. } => ("closed", Some(instance_id)),
            Notice::Catalog => ("catalog", None),
            Notice::Install { .. } => ("install", None),
        };
        self.send(kind, instance, &notice);
    }

    pub fn send(&self, kind: &str, instance: Option<&str>, event: &impl Serialize) {
        if !self.are_wanted(kind, instance) {
            return;
        }
        let text = Utf8Bytes::from(Box::<str>::from(json::raw(event)).into_string());
        self.0.lock().retain(|listener| {
            !listener.filter.admits(kind, instance)
                || (listener.backlog.fetch_add(text.len(), Ordering::Relaxed) < BACKLOG_BYTES
                    && listener.sender.send(text.clone()).is_ok())
        });
    }

    pub fn close(&self) {
        self.0.lock().clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_listener_that_stops_reading_is_dropped_and_the_others_go_on() {
        let events = Events::default();
        let (mut stalled, mut reading) =
            (events.subscribe(Filter::default()), events.subscribe(Filter::default()));
        let event = "x".repeat(BACKLOG_BYTES / 2);
        for _ in 0..3 {
            events.send("state", None, &event);
            assert!(reading.next().await.is_some());
        }
        assert!(stalled.next().await.is_some() && stalled.next().await.is_some());
        assert!(stalled.next().await.is_none());
    }
}
