//! The tools for apps that are registered.

mod apps;
mod catalog;
mod names;
mod runs;
mod wire_schema;

pub use apps::{link_to, open_instance};
pub use catalog::{Catalog, Offered};
pub use runs::follow;

use super::tool::{Effect, Tool};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new("rollback", Effect::Changes, apps::rollback),
        Tool::new("list", Effect::Reads, apps::list),
        Tool::new("state", Effect::Reads, apps::state),
        Tool::new("open", Effect::Reads, apps::open),
        Tool::new("status", Effect::Reads, runs::status),
        Tool::new("answer", Effect::Changes, runs::answer),
        Tool::new("cancel", Effect::Changes, runs::cancel),
    ]
}
