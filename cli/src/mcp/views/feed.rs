//! MCP pushes nothing to a view, so each view polls for the host's events here.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opkit_host::{Client, Events, Filter, Result};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

/// An event ends the wait at once. It is short because some clients pass on one call at a time.
const WAIT: Duration = Duration::from_secs(2);
const FORGET_AFTER: Duration = Duration::from_secs(60);
const MOST_VIEWS: usize = 64;
const MOST_EVENTS: usize = 64;

/// By instance and by the name that the view gave itself.
#[derive(Default)]
pub struct Feeds(Mutex<HashMap<(String, String), Polled>>);

struct Polled {
    at: Instant,
    feed: Arc<Mutex<Feed>>,
}

#[derive(Default)]
struct Feed {
    events: Option<Events>,
    /// How many replies the view has been sent.
    cursor: u64,
}

impl Feeds {
    /// `missed` tells the view that events may be lost: it is new, was forgotten, lost a reply, or the host changed.
    pub async fn poll(
        &self,
        client: &Client,
        instance: &str,
        view: &str,
        cursor: u64,
        stop: &CancellationToken,
    ) -> Result<Value> {
        let feed = self.feed_of(instance, view).await;
        let mut feed = feed.lock().await;
        let missed = feed.events.is_none() || feed.cursor != cursor;
        let mut socket = match feed.events.take().filter(|_| !missed) {
            Some(socket) => socket,
            None => {
                let only = Some(vec!["state".into(), "run".into()]);
                client.events(&Filter { instance: Some(instance.into()), only }).await?
            }
        };
        let (mut events, mut is_open) = (Vec::new(), true);
        while !missed && is_open && events.len() < MOST_EVENTS {
            let wait = if events.is_empty() { WAIT } else { Duration::ZERO };
            let Some(Ok(next)) = stop.run_until_cancelled(tokio::time::timeout(wait, socket.next())).await
            else {
                break;
            };
            is_open = next.is_some();
            events.extend(next);
        }
        *feed = Feed { events: is_open.then_some(socket), cursor: cursor.wrapping_add(1) };
        Ok(json!({ "events": events, "missed": missed }))
    }

    async fn feed_of(&self, instance: &str, view: &str) -> Arc<Mutex<Feed>> {
        let mut feeds = self.0.lock().await;
        feeds.retain(|_, polled| polled.at.elapsed() < FORGET_AFTER);
        if feeds.len() > MOST_VIEWS {
            let oldest = feeds.values().map(|polled| polled.at).min();
            feeds.retain(|_, polled| Some(polled.at) != oldest);
        }
        let fresh = || Polled { at: Instant::now(), feed: Arc::default() };
        let polled = feeds.entry((instance.into(), view.into())).or_insert_with(fresh);
        polled.at = Instant::now();
        polled.feed.clone()
    }
}
