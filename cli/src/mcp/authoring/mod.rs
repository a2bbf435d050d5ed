//! The tools that turn a request into a registered app.

mod drafts;
mod editing;
mod jobs;
mod judging;

pub use drafts::Drafts;
pub use jobs::Jobs;

use super::tool::{Effect, Tool};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new("guide", Effect::Reads, editing::guide),
        Tool::new("create", Effect::Adds, editing::create),
        Tool::new("read", Effect::Reads, editing::read),
        Tool::new("edit", Effect::Changes, editing::edit),
        Tool::new("check", Effect::Adds, judging::check),
        Tool::new("verify", Effect::Adds, judging::verify),
        Tool::new("screenshot", Effect::Adds, judging::screenshot),
        Tool::new("register", Effect::Changes, judging::register),
    ]
}
