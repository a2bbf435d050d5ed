//! Lets the page and its runs take turns until neither has anything left to do.

use opkit_sdk_schema::Run;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tab::{PageCall, Turn, TurnEnd};
use super::{Hold, Session};
use crate::finding::{Finding, Stop, Verdict};
use crate::report::EventKind;

/// Page time between the two clicks of a double click, in milliseconds.
pub(crate) const MOMENT: f64 = 80.0;
/// Page time for which a person waits before giving up on seeing anything.
pub(crate) const WHILE: f64 = 1000.0;
/// Page time by which whatever is late has come, and whatever is passing has gone.
pub(crate) const LONG_WHILE: f64 = LONGEST - CALM;
/// Page time without an effect, after which a step has settled.
const CALM: f64 = 6000.0;
/// A page that still has effects after this long will have them for ever.
const LONGEST: f64 = 30_000.0;
const MOST_TURNS: usize = 1000;

/// Ends settling early, once the step's expectations are met.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Until {
    /// At that very moment, even if a call has not left the page yet.
    Seen,
    /// When no call is under way, and the target of the next step, if any, is ready.
    Met(Option<Value>),
}

impl Session {
    pub async fn settle(&mut self) -> Verdict {
        self.settle_for(CALM + self.take.variant.pause).await
    }

    pub async fn settle_for(&mut self, calm: f64) -> Verdict {
        self.take_turns(calm, None).await.map(drop)
    }

    /// Says whether what was waited for came.
    pub async fn settle_until(&mut self, until: &Until) -> Verdict<bool> {
        self.take_turns(CALM, Some(until)).await
    }

    /// Gives something that is late every chance: drawn frames, then much more page time.
    pub(super) async fn linger(&mut self, next: Option<Value>) -> Verdict {
        // Code that was fetched late is compiled on another thread, of which nothing tells.
        for _ in 0..if self.app.loads_lazily { 60 } else { 2 } {
            self.probe::<Value>("drawnFrame()").await?;
        }
        self.take_turns(LONG_WHILE, Some(&Until::Met(next))).await.map(drop)
    }

    async fn take_turns(&mut self, mut calm: f64, until: Option<&Until>) -> Verdict<bool> {
        let began = self.take.clock;
        let had_held = self.take.has_held;
        let mut left = calm;
        for _ in 0..MOST_TURNS {
            let weight = self.take.effects.weight();
            let is_working = self.take.runs.working().is_some();
            // Runs take no page time, unless a page that polls must get to see their stages.
            let time = match (is_working, until) {
                (false, _) => left,
                (true, Some(Until::Met(_))) if self.take.clock - began < CALM => WHILE / 2.0,
                (true, _) => 0.0,
            };
            let (end, mut elapsed) = self.turn(time, until).await?;
            match end {
                TurnEnd::Reached => return Ok(true),
                TurnEnd::Held => {
                    self.held();
                    return Ok(false);
                }
                TurnEnd::Restless => break,
                TurnEnd::Quiet | TurnEnd::Changed => {}
            }
            if let Some(run) = self.take.runs.working() {
                if until.is_none() || is_working {
                    self.drive(run, until.is_some()).await?;
                }
            } else if end == TurnEnd::Quiet && !is_working {
                if !self.page().finish_loading().await? {
                    return Ok(false);
                }
                self.probe::<Value>("drawnFrame()").await?;
                // The time that passed while the files were on their way does not count.
                (left, elapsed) = (calm, 0.0);
            }
            if self.take.has_held && !had_held {
                calm = 0.0;
            }
            left = if self.take.effects.weight() > weight { calm } else { (left - elapsed).clamp(0.0, calm) };
            if self.take.clock - began > LONGEST && self.take.runs.working().is_none() {
                self.take.effects.is_restless = true;
                return Ok(false);
            }
        }
        let fix = "Look for a listener that saves or starts a run, and so sets itself off again.";
        Finding::new("verify/never-settles", "the page calls the host without end", fix).hang().fail()
    }

    async fn turn(&mut self, time: f64, until: Option<&Until>) -> Verdict<(TurnEnd, f64)> {
        let (until, next) = match until {
            None => (None, None),
            Some(Until::Seen) => (Some("seen"), None),
            Some(Until::Met(next)) => (Some("met"), next.as_ref()),
        };
        let request = json!({ "time": time, "sync": self.tab().sync.take(), "until": until, "next": next });
        let turn: Turn = self.probe(&format!("advance({request})")).await?;
        self.evidence.unloaded.extend(turn.unloaded);
        self.take.clock += turn.elapsed;
        self.take.effects.rolls += turn.rolls;
        self.take.effects.lines.extend(turn.seen);
        (self.take.page, self.take.outcomes) = (turn.page, turn.outcomes);
        turn.calls.into_iter().for_each(|call| self.absorb(call));
        Ok((turn.end, turn.elapsed))
    }

    fn absorb(&mut self, call: PageCall) {
        let PageCall { method, mut args, reply, changes, refusal, by_timer } = call;
        let effects = &mut self.take.effects;
        effects.loads += usize::from(method == "load");
        effects.requests += usize::from(matches!(method.as_str(), "tools.call" | "net.fetch") && !by_timer);
        if changes {
            effects.calls.push(method.clone());
        }
        if let Some(refusal) = refusal {
            let refusal = format!("{method}() was refused: {refusal}");
            self.evidence.note(EventKind::Refusal, &refusal);
            return effects.refusals.push(refusal);
        }
        match (method.as_str(), Run::deserialize(&reply).ok(), &mut args[..]) {
            ("agent.run", _, [Value::String(prompt), ..]) => self.follow_turn(&reply, prompt, by_timer),
            ("agent.cancel", _, [_, Value::String(turn), ..]) => self.turn_cancelled(turn),
            ("save", _, [document, ..]) => self.saved("the page", document.take()),
            ("run", Some(run), _) => drop(self.follow(run, by_timer)),
            ("download", _, [Value::String(name), Value::String(text)]) => {
                self.evidence.note(EventKind::Save, format!("the page hands over {name}"));
                self.take.downloads.push((std::mem::take(name), std::mem::take(text)));
            }
            (_, Some(run), _) => self.intervened(run),
            _ => {}
        }
    }

    /// Stops what happens next at the hold, until [`Self::release`].
    pub fn arm(&mut self, hold: Hold) {
        (self.take.hold, self.take.has_held) = (Some(hold), false);
        let in_page = match hold {
            Hold::Call(nth) => json!({ "at": "unsent", "nth": nth }),
            Hold::Reply(nth) => json!({ "at": "reply", "nth": nth }),
            Hold::SlowLoad => json!({ "at": "slow-load" }),
            Hold::FailingLoad => json!({ "at": "failing-load" }),
            Hold::Run(..) | Hold::Runs(_) => return,
        };
        self.tab().tell(&format!("wire.arm({in_page})"));
    }

    pub(super) fn held(&mut self) {
        if let Some(hold) = self.take.hold.filter(|_| !self.take.has_held) {
            self.evidence.note(EventKind::Fault, hold.describe());
        }
        self.take.has_held = true;
        self.take.hold.take_if(|hold| !matches!(hold, Hold::Runs(_)));
    }

    pub fn has_held(&self) -> bool {
        self.take.has_held
    }

    /// A fault that never fired has tested nothing.
    pub fn demand_held(&self) -> Verdict {
        let Some(hold) = self.take.hold.filter(|_| !self.take.has_held) else { return Ok(()) };
        let reason = format!(
            "the step went otherwise than in the clean run, so there was no chance to {}",
            hold.describe()
        );
        // Dice are a reason to go otherwise, and nothing that the author could mend.
        Err(if self.take.effects.rolls > 0 { Stop::skipped(reason) } else { Stop::broken(reason) })
    }

    /// Lets whatever is held go on, once the session next settles.
    pub fn release(&mut self) {
        self.take.hold = None;
        self.take.runs.release();
        self.tab().tell("wire.release(false)");
    }
}
