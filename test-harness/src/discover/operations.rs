//! Calls of the operations that are there for agents, and that the page never makes.

use std::rc::Rc;

use opkit_host::model::example_value;
use opkit_sdk_schema::{Manifest, Step};
use serde_json::json;

use super::beat::Beat;
use super::gesture::{Plan, gestures};

/// `reached` are the paths found in the page.
pub(super) fn agent_plans(manifest: &Manifest, opening: &Beat, reached: &[Rc<Beat>]) -> Vec<Plan> {
    // A form that does nothing must not pass because an agent could have done its job.
    if !reached.iter().any(|beat| beat.has_effect())
        && gestures(&opening.scene.offers).iter().any(|g| g.enters())
    {
        return Vec::new();
    }
    let runs = || reached.iter().flat_map(|beat| beat.backwards()).flat_map(|beat| &beat.effects.runs);
    let unreached = manifest
        .operations
        .iter()
        .filter(|(name, operation)| operation.agent && runs().all(|run| run.operation != **name));
    let plans = unreached.map(|(name, operation)| {
        let marker = format!("Sent to {name}");
        let made = Some(example_value(&operation.input, &marker)).filter(|_| operation.input != json!({}));
        let input = operation.input["examples"].get(0).cloned().or(made).unwrap_or(json!({}));
        let markers = Vec::from_iter(input.to_string().contains(&marker).then_some(marker));
        let run = Step::Run { run: name.clone(), input, answers: Vec::new(), result: None };
        Plan { inputs: Vec::new(), triggers: vec![run], markers }
    });
    plans.collect()
}
