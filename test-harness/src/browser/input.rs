//! Real mouse and keyboard input.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Error, Frame, Page, Result};

/// In CSS pixels.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
}

/// What `ready` in `act.js` answers.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Readied {
    x: Option<f64>,
    y: Option<f64>,
    insert: Option<String>,
    /// Why the element cannot take input: `missing`, `ambiguous`, `disabled` or `covered`.
    pub problem: Option<String>,
    #[serde(default)]
    pub detail: String,
}

/// The Windows key codes of the keys that are not characters.
const NAMED_KEYS: [(&str, u32); 14] = [
    ("Backspace", 8),
    ("Tab", 9),
    ("Enter", 13),
    ("Escape", 27),
    ("Space", 32),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("Delete", 46),
];

const SHIFT: u32 = 8;
const MODIFIERS: [(&str, u32); 6] =
    [("Alt+", 1), ("Control+", 2), ("Ctrl+", 2), ("Meta+", 4), ("Cmd+", 4), ("Shift+", SHIFT)];

impl Page {
    /// Presses a key, such as `Enter`, `a` or `Control+Shift+Tab`, wherever the focus is.
    pub async fn press(&self, chord: &str) -> Result<()> {
        let mut event =
            key_event(chord).ok_or_else(|| Error::Script(format!("there is no key \"{chord}\"")))?;
        let down = self.command("Input.dispatchKeyEvent", event.clone());
        event["type"] = "keyUp".into();
        tokio::try_join!(down, self.command("Input.dispatchKeyEvent", event)).map(drop)
    }

    /// Sends the input that an element was readied for. A click gives its place in the tab.
    pub(crate) async fn give_input(&self, frame: &Frame, readied: &Readied) -> Result<Option<Point>> {
        match (readied.x.zip(readied.y), readied.insert.as_deref()) {
            (Some((x, y)), _) => {
                let origin = self.origin_of(frame).await?;
                let point = Point { x: origin.x + x, y: origin.y + y };
                self.click_at(point, 1).await?;
                return Ok(Some(point));
            }
            (_, Some("")) => self.press("Delete").await?,
            (_, Some(text)) => drop(self.command("Input.insertText", json!({ "text": text })).await?),
            _ => {}
        }
        Ok(None)
    }

    /// `count` is 2 for the second click of a double click.
    pub(crate) async fn click_at(&self, Point { x, y }: Point, count: u32) -> Result<()> {
        let [down, up] = ["mousePressed", "mouseReleased"].map(|kind| {
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": count });
            self.command("Input.dispatchMouseEvent", event)
        });
        tokio::try_join!(down, up).map(drop)
    }

    /// Chooses a file in the file field that the expression gives.
    pub(crate) async fn choose_file(&self, frame: &Frame, field: &str, file: &Path) -> Result<()> {
        let field = self.remote(frame, field, false).await?;
        let choice = json!({ "objectId": field["objectId"], "files": [file] });
        self.command("DOM.setFileInputFiles", choice).await.map(drop)
    }

    async fn origin_of(&self, frame: &Frame) -> Result<Point> {
        if frame.is_main {
            return Ok(Point::default());
        }
        let owner = self.command("DOM.getFrameOwner", json!({ "frameId": frame.id })).await?;
        let node = json!({ "backendNodeId": owner["backendNodeId"] });
        let corners = &self.command("DOM.getBoxModel", node).await?["model"]["content"];
        Ok(Point { x: corners[0].as_f64().unwrap_or_default(), y: corners[1].as_f64().unwrap_or_default() })
    }
}

pub(crate) fn is_key(chord: &str) -> bool {
    key_event(chord).is_some()
}

fn key_event(chord: &str) -> Option<Value> {
    let (mut name, mut modifiers) = (chord, 0);
    while let Some((rest, bit)) =
        MODIFIERS.iter().find_map(|(prefix, bit)| Some((name.strip_prefix(prefix)?, bit)))
    {
        (name, modifiers) = (rest, modifiers | bit);
    }
    let name = if name == " " { "Space" } else { name };
    let function_key =
        name.strip_prefix('F').and_then(|n| n.parse::<u32>().ok()).filter(|n| (1..=12).contains(n));
    let named = NAMED_KEYS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).copied();
    let (key, code, number, text) = match named.or(function_key.map(|n| (name, 111 + n))) {
        Some(("Space", number)) => (" ", "Space".to_owned(), number, " "),
        Some((key, number)) => (key, key.to_owned(), number, if key == "Enter" { "\r" } else { "" }),
        None => match name.parse::<char>().ok()?.to_ascii_uppercase() {
            letter @ 'A'..='Z' => (name, format!("Key{letter}"), letter as u32, name),
            digit @ '0'..='9' => (name, format!("Digit{digit}"), digit as u32, name),
            _ => (name, String::new(), 0, name),
        },
    };
    let text = if modifiers & !SHIFT == 0 { text } else { "" };
    let kind = if text.is_empty() { "rawKeyDown" } else { "keyDown" };
    Some(json!({
        "type": kind, "key": key, "code": code, "text": text,
        "windowsVirtualKeyCode": number, "modifiers": modifiers,
    }))
}
