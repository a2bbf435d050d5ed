//! Whether anything needs the host: a request, a view, a run or an installation.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

#[derive(Clone)]
pub struct Activity(Arc<Mutex<State>>);

struct State {
    uses: usize,
    last_used: Instant,
    is_closed: bool,
}

/// Keeps the host from leaving.
pub struct Use(Activity);

impl Activity {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(State { uses: 0, last_used: Instant::now(), is_closed: false })))
    }

    /// For a new request; `None` once the host is stopping.
    pub fn enter(&self) -> Option<Use> {
        let mut state = self.0.lock();
        (!state.is_closed).then(|| {
            state.uses += 1;
            Use(self.clone())
        })
    }

    /// For work that an admitted request leaves behind.
    pub fn extend(&self) -> Use {
        self.0.lock().uses += 1;
        Use(self.clone())
    }

    pub fn close(&self) {
        self.0.lock().is_closed = true;
    }

    /// Closes if nothing but the caller's `own_uses` is going on, or was for `quiet`. It is one step,
    /// so that a request is either served in full or refused.
    pub fn close_if_idle(&self, own_uses: usize, quiet: Duration) -> bool {
        let mut state = self.0.lock();
        state.is_closed |= state.uses <= own_uses && state.last_used.elapsed() >= quiet;
        state.is_closed
    }
}

impl Drop for Use {
    fn drop(&mut self) {
        let mut state = self.0.0.lock();
        state.uses -= 1;
        state.last_used = Instant::now();
    }
}
