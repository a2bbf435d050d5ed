//! Does a scenario's actions, and checks its expectations.

use opkit_sdk_schema::json::{excerpt, same};
use opkit_sdk_schema::words::shorten;
use opkit_sdk_schema::{RunStatus, Step};
use serde_json::{Value, json};

use super::tab::{Aimed, PROBE};
use super::{Control, Hold, Session, Until, write_file};
use crate::browser::{self, Point};
use crate::finding::{Finding, Verdict};
use crate::plot::{Expectation, Move, Pace, describe, quote};
use crate::report::EventKind;

/// The pause before each action when a person watches.
const TIME_TO_WATCH: std::time::Duration = std::time::Duration::from_millis(700);

const FOCUS_COMPOSER: &str = "{ const box = document.querySelector('[data-composer]:enabled'); box?.focus(); box?.select(); box !== null }";

/// What an action was done to.
#[derive(Debug, Clone, Default)]
pub(crate) struct Acted {
    pub control: Control,
    pub point: Option<Point>,
}

/// An action that was done, or why its target could not take it.
type Attempt = Result<Acted, Finding>;

fn aim_of(action: &Step) -> Option<Value> {
    let (target, purpose, text) = match action {
        Step::Fill { fill, with } => (fill, "fill", with.as_str()),
        Step::Select { select, with } => (select, "select", with.as_str()),
        Step::Upload { upload, .. } => (upload, "upload", ""),
        Step::Click { click, .. } => (click, "click", ""),
        _ => return None,
    };
    Some(json!({ "target": target, "purpose": purpose, "text": text }))
}

fn is_on_page(check: &Step) -> bool {
    matches!(check, Step::Expect { .. } | Step::Control { .. })
}

impl Session {
    /// Plays a move as its scenario has it. `next` is the move after it.
    pub async fn play(&mut self, this: &Move, next: Option<&Move>) -> Verdict<Acted> {
        let acted = self.insist(this, None).await?;
        if this.pace != Pace::Settled {
            let next = next.filter(|_| this.pace == Pace::Hurried).and_then(|next| aim_of(&next.action));
            self.settle_until(&Until::Met(next)).await?;
        }
        if this.pace != Pace::Hurried {
            self.settle().await?;
        }
        self.check(this).await?;
        Ok(acted)
    }

    /// Does an action if it can be done, lets it settle, and says whether it was.
    pub async fn try_to(&mut self, action: &Step) -> Verdict<bool> {
        let is_done = self.attempt(action, &[], None).await?.is_ok();
        if is_done {
            self.settle().await?;
        }
        Ok(is_done)
    }

    /// Clicks one of the controls that [`Self::controls`] has listed, if there is one.
    pub async fn try_control(&mut self, control: Option<&Control>) -> Verdict<bool> {
        match control.and_then(|control| control.target.clone()) {
            Some(click) => self.try_to(&Step::Click { click, repeats: false }).await,
            None => Ok(false),
        }
    }

    pub async fn reopen(&mut self) -> Verdict {
        self.try_to(&Step::Reopen { reopen: true }).await.map(drop)
    }

    /// Plays a move as far as the hold.
    pub async fn play_to(&mut self, this: &Move, hold: Hold) -> Verdict<Acted> {
        let acted = self.insist(this, Some(hold)).await?;
        self.settle().await?;
        self.demand_held()?;
        Ok(acted)
    }

    /// Does a move's action, which must be possible, and lets nothing settle.
    pub async fn insist(&mut self, this: &Move, hold: Option<Hold>) -> Verdict<Acted> {
        self.evidence.at_step(this.step);
        if let Ok(acted) = self.attempt(&this.action, &this.expectations, hold).await? {
            return Ok(acted);
        }
        self.watch(&[]);
        self.linger(aim_of(&this.action)).await?;
        let attempt = self.attempt(&this.action, &this.expectations, hold).await?;
        Ok(attempt.map_err(|refusal| refusal.at_step(this.step))?)
    }

    /// Does an action if it can be done, and lets nothing settle.
    pub async fn attempt(
        &mut self,
        action: &Step,
        expectations: &[Expectation],
        hold: Option<Hold>,
    ) -> Verdict<Attempt> {
        if self.app.is_headed {
            tokio::time::sleep(TIME_TO_WATCH).await;
        }
        if let Step::Reopen { .. } = action {
            self.load_view().await?;
        }
        self.watch(expectations);
        let mut acted = Acted::default();
        let aimed = match aim_of(action) {
            Some(aim) => Some(self.probe::<Aimed>(&format!("ready({aim})")).await?),
            None => None,
        };
        if let Some(Aimed { readied, control }) = &aimed {
            if let Some(problem) = &readied.problem {
                return Ok(Err(refusal(action, problem, &readied.detail)));
            }
            acted.control = control.clone();
        }
        if matches!(action, Step::Say { .. }) && self.page().evaluate(FOCUS_COMPOSER).await? != true {
            let fix = "Call `chat.claimComposer()` when the page opens.";
            let message = format!("cannot {}: the app has not claimed the text box", describe(action));
            return Ok(Err(Finding::new("verify/target", message, fix)));
        }
        if !matches!(action, Step::Restart { .. }) {
            let is_again = matches!(action, Step::Reopen { .. }) && self.take.opened > 1;
            self.evidence.note(EventKind::Action, if is_again { "reopen".into() } else { describe(action) });
        }
        if let Some(hold) = hold {
            self.arm(hold);
        }
        match (action, aimed) {
            (Step::Upload { with, .. }, _) => self.upload(with).await?,
            (_, Some(aimed)) => acted.point = self.give(aimed).await?,
            (Step::Press { press, .. }, _) => self.press(press).await?,
            (Step::Say { say }, _) => {
                self.input(self.page().command("Input.insertText", json!({ "text": say }))).await?;
                self.press("Enter").await?;
                self.note_change();
            }
            (Step::Restart { .. }, _) => self.restart_under_view().await?,
            (Step::Run { run, input, answers, .. }, _) => {
                if let Err(reason) = self.submit(run, input, answers).await? {
                    let fix = "Give the step an `input` that fits the operation's schema.";
                    return Finding::new("verify/run-failed", format!("`{run}` was refused: {reason}"), fix)
                        .fail();
                }
            }
            _ => {}
        }
        Ok(Ok(acted))
    }

    /// Clicks once more on what was clicked last, if it is still there to be clicked and `wanted` agrees.
    pub async fn click_again(&mut self, wanted: impl Fn(&Control) -> bool) -> Verdict {
        let aimed: Aimed = self.probe("readyAgain()").await?;
        if aimed.readied.problem.is_none() && wanted(&aimed.control) {
            self.evidence.note(EventKind::Fault, "click it again");
            self.give(aimed).await?;
        }
        Ok(())
    }

    /// The second click of a double click, on whatever is at the point by now.
    pub async fn finish_double_click(&mut self, point: Point) -> Verdict {
        self.evidence.note(EventKind::Fault, "click again at the same point, as a double click");
        self.input(self.page().click_at(point, 2)).await
    }

    /// The control that an action aims at, if exactly one is there.
    pub async fn control_for(&mut self, action: &Step) -> Verdict<Option<Control>> {
        match aim_of(action) {
            Some(aim) => self.probe(&format!("describe({aim})")).await,
            None => Ok(None),
        }
    }

    async fn give(&self, aimed: Aimed) -> Verdict<Option<Point>> {
        self.input(self.page().give_input(self.tabs[self.front].frame()?, &aimed.readied)).await
    }

    async fn press(&self, key: &str) -> Verdict {
        if !browser::is_key(key) {
            let fix = "Name a key such as `Enter`, `Escape`, `ArrowDown`, `a` or `Control+s`.";
            return Finding::new("verify/target", format!("there is no key {}", quote(key)), fix).fail();
        }
        self.input(self.page().press(key)).await
    }

    /// The browser confirms input only once the page's handlers have returned.
    async fn input<T>(&self, given: impl Future<Output = browser::Result<T>>) -> Verdict<T> {
        let given = tokio::time::timeout(self.app.patience(), given).await;
        Ok(given.map_err(|_| super::tab::hung_page())??)
    }

    async fn upload(&mut self, path: &str) -> Verdict {
        let mut file = self.take.project.join(path);
        if let Some(bytes) = self.app.candidate.files().get(path).filter(|_| !file.exists()) {
            file = self.host.scratch().join("uploads").join(path);
            write_file(&file, bytes)?;
        }
        let frame = self.tabs[self.front].frame()?;
        self.input(self.page().choose_file(frame, &format!("{PROBE}.actedElement()"), &file)).await
    }

    pub fn watch(&mut self, expectations: &[Expectation]) {
        let on_page: Vec<_> =
            expectations.iter().map(|e| &e.check).filter(|check| is_on_page(check)).collect();
        self.tab().tell(&format!("watch({})", json!(on_page)));
    }

    /// Demands what the move expects. Those on the page may have held for a moment only.
    pub async fn check(&mut self, this: &Move) -> Verdict {
        self.check_result(this)?;
        if self.take.outcomes.iter().any(|outcome| outcome.objection.is_some() && !outcome.seen) {
            self.linger(None).await?;
            self.settle().await?;
        }
        let mut outcomes = self.take.outcomes.clone().into_iter();
        for expectation in &this.expectations {
            let objection = match is_on_page(&expectation.check) {
                true => outcomes.next().filter(|outcome| !outcome.seen).and_then(|outcome| outcome.objection),
                false => self.objection(&expectation.check).await?,
            };
            if let Some(objection) = objection {
                return self.unmet(expectation, &objection).fail();
            }
        }
        Ok(())
    }

    pub fn check_result(&self, this: &Move) -> Verdict {
        let Step::Run { run: operation, result, .. } = &this.action else { return Ok(()) };
        let Some(run) = self.last_run(operation) else { return Ok(()) };
        let (message, fix) = match (&run.question, result) {
            (Some(_), None) => return Ok(()),
            (Some(asked), _) => {
                (format!("`{operation}` asks {}", excerpt(&asked.question)), "Add to the step's `answers`.")
            }
            _ if run.status != RunStatus::Completed => (
                format!("`{operation}` {}: {}", run.status, run.error.as_deref().unwrap_or_default()),
                "Mend the operation; the report has its traceback.",
            ),
            (_, Some(result)) if !same(result, &run.result) => (
                format!("`{operation}` gave {} instead of {}", excerpt(&run.result), excerpt(result)),
                "Mend the operation, or the step's `result`.",
            ),
            _ => return Ok(()),
        };
        Finding::new("verify/run-failed", message, fix).at_step(this.step).fail()
    }

    /// Why an expectation does not hold at this moment.
    pub async fn objection(&mut self, check: &Step) -> Verdict<Option<String>> {
        Ok(match check {
            Step::State { state, equals } => match self.world().await?.state().pointer(state) {
                Some(stored) if same(stored, equals) => None,
                Some(stored) => Some(format!("{} is stored there", excerpt(stored))),
                None => Some("nothing is stored there".into()),
            },
            Step::Download { download, contains } => {
                match self.take.downloads.iter().rfind(|(name, _)| name == download) {
                    Some((_, text)) if contains.as_ref().is_none_or(|part| text.contains(part)) => None,
                    Some((_, text)) => Some(format!("it contains {}", json!(shorten(text, 300)))),
                    None => {
                        let names: Vec<_> = self.take.downloads.iter().map(|(name, _)| name).collect();
                        Some(format!("the downloads were {}", json!(names)))
                    }
                }
            }
            _ => self.probe(&format!("objection({})", json!(check))).await?,
        })
    }

    pub fn unmet(&self, expectation: &Expectation, objection: &str) -> Finding {
        let failures = self.take.effects.failures();
        let fix = match failures[..] {
            [] => "Mend the app, or the scenario if it expects the wrong thing.",
            _ => "Mend the call that failed. The report has the traceback of a run.",
        };
        let wanted = describe(&expectation.check);
        let seen = [objection.to_owned()].into_iter().chain(failures);
        Finding::new("verify/expectation", format!("expected {wanted}"), fix)
            .expected(wanted)
            .seen(seen.collect::<Vec<_>>().join("; "))
            .at_step(expectation.step)
    }
}

fn refusal(action: &Step, problem: &str, detail: &str) -> Finding {
    let fix = match problem {
        "ambiguous" => {
            "Narrow the target with `role`, `within` or `nth`, or give the controls distinct names."
        }
        "missing" => "Name one of the page's controls, or give the control a label or an `aria-label`.",
        _ => "Add the step that makes the control usable, or mend what keeps it from being so.",
    };
    Finding::new("verify/target", format!("cannot {}: the target is {problem}", describe(action)), fix)
        .seen(detail)
}
