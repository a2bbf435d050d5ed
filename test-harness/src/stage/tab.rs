//! A browser tab that shows a view, and the probe in its app's frame (`web/probe`).

use std::sync::LazyLock;
use std::time::Duration;

use opkit_sdk_schema::Target;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::App;
use crate::browser::{self, Browser, Frame, Page, Readied, script};
use crate::finding::{Finding, Stop, Verdict};
use crate::world::mentions;

pub(super) const PROBE: &str = "__opkitProbe";

static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let probe = [
        include_str!("../../web/probe/clock.js"),
        include_str!("../../web/probe/idle.js"),
        include_str!("../../web/probe/wire.js"),
        include_str!("../../web/probe/sight.js"),
        include_str!("../../web/probe/probe.js"),
    ];
    let probe = script::link(script::DOM.into_iter().chain(probe), "return installProbe;");
    let view = script::link([include_str!("../../web/view.js")], "assistProbe();");
    format!(
        "if (window === top) {view}; else if (location.pathname.startsWith('/apps/')) self.{PROBE} = {probe};"
    )
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LineKind {
    Plain,
    /// A field's value.
    Field,
    /// Within a list, a table or a log.
    Record,
    Alert,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub(crate) struct Line {
    pub text: String,
    pub kind: LineKind,
}

/// What a page shows at one moment.
#[derive(Debug, Clone, Default, Deserialize)]
pub(crate) struct Snapshot {
    pub lines: Vec<Line>,
    pub drawn: bool,
}

impl Snapshot {
    pub fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.lines.iter().map(|line| line.text.as_str())
    }

    pub fn shows(&self, text: &str) -> bool {
        mentions(&self.texts().collect::<Vec<_>>().join(" "), text)
    }

    pub fn has_in_field(&self, text: &str) -> bool {
        self.lines.iter().any(|line| line.kind == LineKind::Field && mentions(&line.text, text))
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Control {
    pub role: String,
    pub name: String,
    /// An input's `type`.
    #[serde(rename = "type")]
    pub kind: String,
    pub value: String,
    /// The text of the list item or table row that it is in.
    pub row: String,
    pub checked: Option<bool>,
    pub disabled: bool,
    pub is_field: bool,
    /// Given when the page's controls are listed.
    pub target: Option<Target>,
}

impl Control {
    /// Whether a click turns it on, and another off again.
    pub fn is_toggle(&self) -> bool {
        self.checked.is_some() && !matches!(self.role.as_str(), "radio" | "tab" | "option" | "treeitem")
    }

    pub fn looks_like(&self, other: &Self) -> bool {
        (&self.name, &self.value, &self.row, self.checked)
            == (&other.name, &other.value, &other.row, other.checked)
    }
}

#[derive(Deserialize)]
pub(super) struct Aimed {
    #[serde(flatten)]
    pub readied: Readied,
    #[serde(default)]
    pub control: Control,
}

/// How an expectation stands.
#[derive(Debug, Clone, Deserialize)]
pub(super) struct Outcome {
    /// Why it does not hold now.
    pub objection: Option<String>,
    /// Whether it came true at some moment of the step.
    pub seen: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PageCall {
    pub method: String,
    pub args: Vec<Value>,
    /// Given for the calls that answer with a run or a turn.
    #[serde(default)]
    pub reply: Value,
    /// Whether it may have changed something beyond the page.
    pub changes: bool,
    pub refusal: Option<String>,
    pub by_timer: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum TurnEnd {
    /// The page's time is up.
    Quiet,
    /// The page may have changed something on the host.
    Changed,
    Held,
    Reached,
    /// The page makes calls without end.
    Restless,
}

#[derive(Deserialize)]
pub(super) struct Turn {
    pub end: TurnEnd,
    pub elapsed: f64,
    pub rolls: usize,
    pub calls: Vec<PageCall>,
    /// The addresses of the app's own files that failed to load.
    pub unloaded: Vec<String>,
    pub seen: Vec<String>,
    pub page: Snapshot,
    pub outcomes: Vec<Outcome>,
}

pub(super) struct Tab {
    pub page: Page,
    frame: Option<Frame>,
    starter: Value,
    is_headed: bool,
    /// Statements that go with the next call, which saves a round trip.
    prelude: String,
    /// What the next turn must wait for first.
    pub sync: Option<&'static str>,
}

impl Tab {
    pub async fn new(browser: &Browser, app: &App) -> Verdict<Self> {
        let page = browser.new_page().await?;
        page.add_init_script(&SCRIPT).await?;
        if app.loads_lazily {
            page.command("Network.enable", json!({ "maxTotalBufferSize": 0, "maxResourceBufferSize": 0 }))
                .await?;
        }
        Ok(Self {
            page,
            frame: None,
            starter: Value::Null,
            is_headed: app.is_headed,
            prelude: String::new(),
            sync: None,
        })
    }

    /// Opens a view whose clock and dice begin at `start`. The page makes no call before its first turn.
    pub async fn open(&mut self, url: &str, start: Value) -> Verdict {
        (self.frame, self.sync) = (None, None);
        self.prelude.clear();
        let has_view = !self.starter.is_null();
        if has_view {
            drop(self.page.command("Page.removeScriptToEvaluateOnNewDocument", self.starter.take()));
        }
        let source = format!("if (self.{PROBE}) {PROBE} = {PROBE}({start});");
        let added = self.page.command("Page.addScriptToEvaluateOnNewDocument", json!({ "source": source }));
        let shown = async {
            if has_view {
                // The view's page follows its address without loading again, which costs more than most cases.
                let address = json!(url.split('#').next());
                let follow = format!(
                    "history.replaceState(null, '', {address}); dispatchEvent(new PopStateEvent('popstate'))"
                );
                return self.page.evaluate(&follow).await.map(drop);
            }
            self.page.goto(url).await?;
            if self.is_headed { Ok(()) } else { self.page.veil().await }
        };
        (self.starter, ()) = tokio::try_join!(added, shown)?;
        Ok(())
    }

    pub fn frame(&self) -> Verdict<&Frame> {
        self.frame.as_ref().ok_or_else(|| Stop::broken("no view is open"))
    }

    /// Queues a call of one of the probe's methods.
    pub fn tell(&mut self, call: &str) {
        self.prelude += &format!("{PROBE}.{call}; ");
    }

    /// Calls one of the probe's methods.
    pub async fn ask<T: DeserializeOwned>(&mut self, call: &str, patience: Duration) -> Verdict<T> {
        let prelude = std::mem::take(&mut self.prelude);
        let expression =
            format!("self.{PROBE}?.loaded().then(async () => {{ {prelude}return [await {PROBE}.{call}]; }})");
        let answer =
            tokio::time::timeout(patience, self.evaluate(&expression)).await.map_err(|_| hung_page())?;
        serde_json::from_value(answer?)
            .map_err(|error| Stop::broken(format_args!("the probe's answer is odd: {error}")))
    }

    /// Evaluates in the frame that has the probe, which changes when a page reloads itself.
    async fn evaluate(&mut self, expression: &str) -> Verdict<Value> {
        let mut tried = Vec::new();
        loop {
            let frame = match self.frame.take() {
                Some(frame) => frame,
                None => self.page.frame_where(|frame| !frame.is_main && !tried.contains(frame)).await?,
            };
            match self.page.evaluate_in(&frame, expression).await {
                Ok(Value::Array(mut answer)) => {
                    self.frame = Some(frame);
                    return Ok(answer.pop().unwrap_or_default());
                }
                Ok(_) | Err(browser::Error::Protocol(_)) => tried.push(frame),
                Err(browser::Error::Script(error)) => return Err(Stop::broken(error)),
                Err(error) => return Err(error.into()),
            }
            if tried.len() > 1
                && self.page.evaluate("document.documentElement?.dataset.view").await? == "left"
            {
                let fix = "An app is one page: show and hide its parts instead of following links or setting `location`.";
                return Finding::new("verify/page-left", "the app navigated away from its page", fix)
                    .certain()
                    .fail();
            }
        }
    }
}

pub(super) fn hung_page() -> Finding {
    let fix = "Look for a loop that never ends, or for promises that start each other without end.";
    Finding::new("verify/page-hangs", "the page stopped responding", fix).hang().standalone()
}
