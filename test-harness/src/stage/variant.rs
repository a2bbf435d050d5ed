//! What sets a take apart from others of the same scenario: its clock, its dice and its pace.

use serde_json::{Value, json};

/// The default is that of the first clean run, and of every case.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Variant {
    number: u32,
    /// Page time that the user adds to each step, in milliseconds.
    pub pause: f64,
    pub has_slow_model: bool,
}

impl Variant {
    /// That of the second clean run, which opens once more and rolls the opposite of the first.
    pub const OPPOSITE: Self = Self::numbered(1);
    /// For going on with data that another take made, whose times and random ids must not come again.
    pub const AFTERWARDS: Self = Self::numbered(60);

    const fn numbered(number: u32) -> Self {
        Self { number, pause: 0.0, has_slow_model: false }
    }

    /// That of a clean run after the second. The first two of these are slow enough to change seconds, then minutes.
    pub fn further(nth: u32) -> Self {
        let pause = [1500.0, 23_000.0].get(nth as usize).copied().unwrap_or_default();
        Self { number: 2 + nth, pause, has_slow_model: nth == 0 }
    }

    /// A minute and a second for each number, so that even a time without seconds differs.
    pub(super) fn delay(self) -> f64 {
        61_000.0 * f64::from(self.number)
    }

    /// The clock and dice of a take's view, by how many it has opened.
    pub(super) fn page_start(self, now: f64, opened: u32) -> Value {
        let seed = if self.is_opposite() { opened - 1 } else { opened + 100 * self.number };
        json!({ "epoch": now, "seed": seed * 7919, "shift": self.shift() })
    }

    /// A run's dice, by how many of its operation came before. Further clean runs begin further on, and so
    /// roll what a case does on its later attempts.
    pub(super) fn python_dice(self, earlier_runs: usize) -> Value {
        json!({ "seed": earlier_runs + self.number.saturating_sub(1) as usize, "shift": self.shift() })
    }

    fn is_opposite(self) -> bool {
        self.number == Self::OPPOSITE.number
    }

    fn shift(self) -> f64 {
        if self.is_opposite() { 0.5 } else { 0.0 }
    }
}
