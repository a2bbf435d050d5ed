//! Acting and waiting as a person would, in whichever frame shows the target.

use std::sync::LazyLock;
use std::time::Duration;

use opkit_sdk_schema::Target;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use super::{Error, Frame, PATIENCE, Page, Point, Readied, Result, script};

const RETRY_DELAY: Duration = Duration::from_millis(25);

static DOM: LazyLock<String> = LazyLock::new(|| {
    let members = "return { readyTarget, findAll, occurrences, blocks };";
    format!("(globalThis[Symbol.for('opkit.dom')] ??= {})", script::link(script::DOM, members))
});

/// A frame that is not displayed has no size.
const SHOWN: &str = "innerWidth > 0 && document.body";
const CLICK_GUARD: &str = include_str!("../../web/click-guard.js");
const MISSED: &str = "window[Symbol.for('opkit.missed')]?.()";
const CLICK_ATTEMPTS: usize = 10;

impl Page {
    /// Clicks the target once it is visible, enabled and uncovered.
    pub async fn click(&self, target: impl Into<Target>) -> Result<()> {
        self.act(target.into(), "click", "").await.map(drop)
    }

    pub async fn double_click(&self, target: impl Into<Target>) -> Result<()> {
        match self.act(target.into(), "click", "").await? {
            Some(point) => self.click_at(point, 2).await,
            None => Ok(()),
        }
    }

    /// Replaces a field's text.
    pub async fn fill(&self, target: impl Into<Target>, text: &str) -> Result<()> {
        self.act(target.into(), "fill", text).await.map(drop)
    }

    /// Chooses an option by its label.
    pub async fn select(&self, target: impl Into<Target>, label: &str) -> Result<()> {
        self.act(target.into(), "select", label).await.map(drop)
    }

    /// Waits until visible text or a field's value, in any frame, contains the text. Gives that frame.
    pub async fn wait_for_text(&self, text: &str) -> Result<Frame> {
        let shows = format!("{SHOWN} && {}.occurrences(document.body, {})", *DOM, json!(text));
        let found =
            self.retry(&format!("the text {text:?}"), async || self.first_truthy(&shows).await).await?;
        Ok(found.0)
    }

    /// Waits until no frame shows the text.
    pub async fn wait_for_no_text(&self, text: &str) -> Result<()> {
        let gone = async || (!self.text().await.replace('\n', " ").contains(text)).then_some(());
        self.retry(&format!("the text {text:?} to go"), gone).await
    }

    /// Waits until the target is visible, and gives its frame.
    pub async fn wait_for(&self, target: impl Into<Target>) -> Result<Frame> {
        let target = json!(target.into());
        let shows = format!("{SHOWN} && {}.findAll({target}, 'click').length", *DOM);
        Ok(self.retry(&target.to_string(), async || self.first_truthy(&shows).await).await?.0)
    }

    /// Waits until the expression is truthy in some frame, and gives its value. Throwing counts as falsy.
    pub async fn wait_until(&self, expression: &str) -> Result<Value> {
        Ok(self.retry(expression, async || self.first_truthy(expression).await).await?.1)
    }

    /// Waits for a frame in which the expression is truthy, such as `window.openprogramApp !== undefined`.
    pub async fn frame_with(&self, expression: &str) -> Result<Frame> {
        Ok(self.retry(expression, async || self.first_truthy(expression).await).await?.0)
    }

    /// The visible text of all frames, a line for each block.
    pub async fn text(&self) -> String {
        let read = format!("{SHOWN} && {}.blocks(document.body).map((b) => b.text).join('\\n')", *DOM);
        let mut texts = Vec::new();
        for frame in self.frames() {
            if let Ok(Value::String(text)) = self.evaluate_in(&frame, &read).await {
                texts.push(text);
            }
        }
        texts.join("\n")
    }

    async fn act(&self, target: Target, purpose: &str, text: &str) -> Result<Option<Point>> {
        for _ in 0..CLICK_ATTEMPTS {
            let (frame, point) = self.give(&target, purpose, text).await?;
            // A frame that has gone or does not answer has been reached by the click.
            let missed =
                timeout_at(Instant::now() + Duration::from_secs(5), self.evaluate_in(&frame, MISSED));
            if point.is_none() || !matches!(missed.await, Ok(Ok(Value::Bool(true)))) {
                return Ok(point);
            }
        }
        Err(Error::Timeout(format!("{} keeps moving away from the click", json!(target))))
    }

    async fn give(&self, target: &Target, purpose: &str, text: &str) -> Result<(Frame, Option<Point>)> {
        let target = json!(target);
        let found = format!("{}.readyTarget({target}, '{purpose}', {})", *DOM, json!(text));
        let ready = format!("{SHOWN} && (() => {{ {CLICK_GUARD}; return guardClick({found}); }})()");
        let mut refusals = Vec::new();
        let attempt = async || {
            refusals.clear();
            for frame in self.frames() {
                let answer = self.evaluate_in(&frame, &ready).await.ok();
                match answer.and_then(|answer| serde_json::from_value::<Readied>(answer).ok()) {
                    Some(readied) if readied.problem.is_none() => return Some((frame, readied)),
                    Some(refusal) => refusals.push(refusal.detail),
                    None => {}
                }
            }
            None
        };
        match self.retry(&format!("a chance to {purpose} {target}"), attempt).await {
            Ok((frame, readied)) => self.give_input(&frame, &readied).await.map(|point| (frame, point)),
            Err(Error::Timeout(reason)) => Err(Error::Timeout(format!("{reason}\n{}", refusals.join("\n")))),
            Err(error) => Err(error),
        }
    }

    async fn first_truthy(&self, expression: &str) -> Option<(Frame, Value)> {
        for frame in self.frames() {
            match self.evaluate_in(&frame, expression).await {
                Ok(value) if ![Value::Null, json!(false), json!(0), json!("")].contains(&value) => {
                    return Some((frame, value));
                }
                _ => {}
            }
        }
        None
    }

    async fn retry<T>(&self, what: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> Result<T> {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            if let Ok(Some(found)) = timeout_at(deadline, attempt()).await {
                return Ok(found);
            }
            sleep(RETRY_DELAY).await;
        }
        let shown = timeout_at(deadline + Duration::from_secs(5), self.text()).await.unwrap_or_default();
        Err(Error::Timeout(format!(
            "waiting for {what}; the page shows {shown:?} and logged {:?}",
            self.errors()
        )))
    }
}
