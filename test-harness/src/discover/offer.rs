//! The controls of a page, as `web/discover/survey.js` describes them.

use std::sync::LazyLock;

use opkit_sdk_schema::Target;
use serde::Deserialize;
use serde_json::json;

use crate::browser::script;
use crate::finding::Verdict;
use crate::judge::has_word;
use crate::stage::{Control, Session};

/// Sent with each call, so that the pages of ordinary cases need not load it.
static SURVEY: LazyLock<String> = LazyLock::new(|| {
    let modules = [
        include_str!("../../web/probe/sight.js"),
        include_str!("../../web/discover/targets.js"),
        include_str!("../../web/discover/survey.js"),
    ];
    script::link(script::DOM.into_iter().chain(modules), "return survey;")
});

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Purpose {
    #[default]
    Click,
    Fill,
    Select,
    Upload,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Offer {
    #[serde(flatten)]
    pub control: Control,
    pub purpose: Purpose,
    /// Its name, with `…` for data and `#` for numbers.
    pub label: String,
    /// The tags around it.
    pub slot: String,
    /// The dialog or named part of the page that it is in.
    pub setting: String,
    /// The known text of the record that it is in.
    pub title: Option<String>,
    pub is_in_record: bool,
    pub is_in_dialog: bool,
    /// The fields that go with it, by their index among the page's offers.
    pub fields: Vec<usize>,
    pub submits: bool,
    pub wishes: Wishes,
}

/// What a field's attributes say of its values.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Wishes {
    /// Its `name` and `id`.
    pub id: String,
    pub placeholder: String,
    pub pattern: String,
    pub min: String,
    pub max: String,
    pub step: String,
    pub minlength: String,
    pub maxlength: String,
    pub inputmode: String,
    pub accept: String,
    pub is_required: bool,
    /// Whether a list shows its "Choose one".
    pub is_unset: bool,
    pub options: Vec<String>,
}

impl Offer {
    /// The same for a control in each record and at each visit.
    pub fn identity(&self) -> String {
        format!("{} {} in {} at {}", self.control.role, self.label, self.setting, self.slot)
    }

    pub fn target(&self) -> Target {
        self.control.target.clone().unwrap_or_else(|| self.control.name.as_str().into())
    }

    pub fn says(&self, words: &[&str]) -> bool {
        has_word(&self.label, words)
    }

    pub fn is_search(&self) -> bool {
        self.purpose == Purpose::Fill
            && (self.control.role == "searchbox" || self.says(&["search", "filter", "find"]))
    }

    /// Whether a click turns it on or off.
    pub fn is_toggle(&self) -> bool {
        self.control.checked.is_some() && !matches!(self.control.role.as_str(), "tab" | "option" | "treeitem")
    }

    /// Whether it is a button for the page as a whole, which may act on what is ticked or typed elsewhere.
    pub fn is_command(&self) -> bool {
        self.control.role == "button" && !self.is_in_record
    }
}

/// `known` are the texts that are the user's data.
pub(super) async fn survey(session: &mut Session, known: &[String]) -> Verdict<Vec<Offer>> {
    session.probe(&format!("loaded().then(() => {}({}))", *SURVEY, json!(known))).await
}
