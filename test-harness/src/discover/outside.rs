//! What is done from outside the page: a message in the host's text box, and the calls of agents.

use std::rc::Rc;

use opkit_host::model::example_value;
use opkit_sdk_schema::{Manifest, Step};
use serde_json::json;

use super::beat::Beat;
use super::gesture::{Gesture, Plan, gestures};

const SAID: &str = "Pewter kestrel";

/// `reached` are the paths that were found in the page. An operation that one of them runs is left out.
pub(super) fn plans(manifest: &Manifest, opening: &Beat, reached: &[Rc<Beat>]) -> Vec<Plan> {
    let plan = |step, markers| Plan { inputs: Vec::new(), triggers: vec![step], markers };
    let say = Step::Say { say: format!("Help me with {SAID}") };
    let mut plans =
        Vec::from_iter(manifest.permissions.agent.is_some().then(|| plan(say, vec![SAID.into()])));
    // A form that does nothing must not pass because an agent could have done its job.
    if !reached.iter().any(|beat| beat.has_effect())
        && gestures(&opening.scene.offers).iter().any(Gesture::enters)
    {
        return plans;
    }
    let runs = || reached.iter().flat_map(|beat| beat.backwards()).flat_map(|beat| &beat.effects.runs);
    for (name, operation) in &manifest.operations {
        if operation.agent && runs().all(|run| run.operation != *name) {
            let marker = format!("Sent to {name}");
            let made =
                Some(example_value(&operation.input, &marker)).filter(|_| operation.input != json!({}));
            let input = operation.input["examples"].get(0).cloned().or(made).unwrap_or(json!({}));
            let markers = Vec::from_iter(input.to_string().contains(&marker).then_some(marker));
            plans.push(plan(
                Step::Run { run: name.clone(), input, answers: Vec::new(), result: None },
                markers,
            ));
        }
    }
    plans
}
