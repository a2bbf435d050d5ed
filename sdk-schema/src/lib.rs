//! The opkit contract: its types, their validation, and the page SDK's source.

mod diagnostic;
pub mod editor;
pub mod icons;
pub mod json;
pub mod limits;
pub mod manifest;
pub mod package;
mod run;
pub mod scenario;
pub mod schema;
pub mod sdk;
pub mod words;

pub use diagnostic::{Checked, Diagnostic, Position, Severity, has_errors};
pub use manifest::{Backend, Capability, MANIFEST_FILE, Manifest, Operation, Permissions, Scope, Ui};
pub use package::{Candidate, Package};
pub use run::{Document, Event, EventKind, Question, Run, RunStatus};
pub use scenario::{ControlState, Scenario, ScenarioFile, Step, Target};
