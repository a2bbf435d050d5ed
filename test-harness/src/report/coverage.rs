//! What no scenario reached.

use std::collections::HashSet;
use std::fmt;
use std::rc::Rc;

use opkit_sdk_schema::Manifest;
use opkit_sdk_schema::words::shorten;
use serde::Serialize;

use crate::clean::Clean;
use crate::stage::Control;

const LONGEST_NAME: usize = 60;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Coverage {
    pub unreached_operations: Vec<String>,
    /// Those that some scenario saw and none used, in the order in which they showed.
    pub unreached_controls: Vec<UnreachedControl>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct UnreachedControl {
    pub role: String,
    /// With `…` for a record's own text, so that a control counts once however many rows have it.
    pub name: String,
}

impl Coverage {
    pub(crate) fn of(manifest: &Manifest, cleans: &[Rc<Clean>]) -> Self {
        let played = || cleans.iter().flat_map(|clean| &clean.played);
        let is_unreached =
            |name: &&String| played().flat_map(|p| &p.effects.runs).all(|run| run.operation != **name);
        let mut data: Vec<_> = cleans
            .iter()
            .flat_map(|clean| clean.data.iter().chain(clean.plot.scenario.project.keys()))
            .collect();
        data.sort_by_key(|text| std::cmp::Reverse(text.len()));
        let generic = |control: &Control| UnreachedControl::of(control, &data);
        let identity = |control: &UnreachedControl| {
            // "Clear 2 tasks" is the button that "Clear 1 tasks" was, but the key 7 is not the key 8.
            let has_words = control.name.contains(char::is_alphabetic);
            (control.role.clone(), control.name.replace(|letter: char| has_words && letter.is_numeric(), ""))
        };
        let mut known: HashSet<_> = played().map(|played| identity(&generic(&played.control))).collect();
        let seen = played().flat_map(|played| &played.controls).map(generic);
        Self {
            unreached_operations: manifest.operations.keys().filter(is_unreached).cloned().collect(),
            unreached_controls: seen.filter(|control| known.insert(identity(control))).collect(),
        }
    }
}

impl UnreachedControl {
    fn of(control: &Control, data: &[&String]) -> Self {
        let name = data.iter().fold(control.name.clone(), |name, text| name.replace(*text, "…"));
        Self { role: control.role.clone(), name: shorten(&name, LONGEST_NAME) }
    }
}

impl fmt::Display for UnreachedControl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.as_str() {
            "" => write!(f, "an unnamed {}", self.role),
            "…" => write!(f, "a record's {}", self.role),
            name => write!(f, "{} \"{name}\"", self.role),
        }
    }
}
