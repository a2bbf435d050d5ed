//! Each call of the model fails in each way that real ones do, and then works again.

use opkit_sdk_schema::{RunStatus, Step};

use super::{Case, Material, sample};
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict, failure_of};
use crate::judge::lines::{Known, demand_alert_gone};
use crate::judge::{action_of, again, concerns_data, demand_no_loss, lost_typing, shortfall};
use crate::plot::quote;
use crate::provider::Failure;
use crate::report::EventKind;
use crate::stage::{Boundary, Exchange, Hold, LineKind, Session, WHILE};
use crate::world::{World, mentions, overwritten, texts};

const SUITE: &str = "model-failure";

pub(super) fn cases(material: &Material) -> Vec<Case> {
    let mut cases = Vec::new();
    for (clean, index) in material.effectful() {
        let exchanges = &clean.played[index].effects.exchanges;
        for call in sample(exchanges.len()) {
            let exchange = &exchanges[call - 1];
            let applies = |failure: &Failure| match failure {
                Failure::Prose => !exchange.parsed().is_string() && exchange.tool_call().is_none(),
                // A turn's deadline cannot be shortened for one call, and to its page this is one more `turn-failed`.
                Failure::Silence => !exchange.is_turn,
                _ => true,
            };
            for failure in Failure::ALL.into_iter().filter(applies) {
                let name = if call == 1 {
                    failure.name().to_owned()
                } else {
                    format!("call-{call}/{}", failure.name())
                };
                cases.push(Case::at(SUITE, clean, index, &name, async move |session, clean| {
                    play(session, clean, index, call, failure).await
                }));
            }
            if call < exchanges.len() && !exchange.is_turn && stores_reply(clean, index, exchange) {
                cases.push(Case::at(
                    SUITE,
                    clean,
                    index,
                    &format!("call-{call}/alone"),
                    async move |session, clean| alone(session, clean, index, call).await,
                ));
            }
        }
        if can_be_asked_again(clean, index) {
            cases.push(Case::at(SUITE, clean, index, "second-time", async move |session, clean| {
                second_time(session, clean, index).await
            }));
        }
    }
    cases
}

/// Whether the move stores a reply, which a second attempt might clear to make room for its own.
fn can_be_asked_again(clean: &Clean, index: usize) -> bool {
    let played = &clean.played[index];
    played.stays_usable()
        && clean.origin(index) == index
        && !played.is_asking
        && played.effects.exchanges.iter().any(|exchange| stores_reply(clean, index, exchange))
}

fn stores_reply(clean: &Clean, index: usize, exchange: &Exchange) -> bool {
    let is_stored = |text: &String| clean.played[index].world.has_gained(text, &clean.before(index).world);
    texts(&exchange.parsed()).iter().any(is_stored)
}

/// Plays the move until its call is held, and gives the lines that are no news from then on.
async fn hold(session: &mut Session, clean: &Clean, index: usize, call: usize) -> Verdict<Known> {
    clean.play_before(session, index).await?;
    session.play_to(&clean.moves()[index], Hold::Run(Boundary::Model, call)).await?;
    session.settle_for(WHILE).await?;
    Ok(Known::new(clean.lines.iter().chain(&session.take_effects().lines)))
}

/// Only this call fails. When the later ones fail too, their error covers for one that was swallowed.
async fn alone(session: &mut Session, clean: &Clean, index: usize, call: usize) -> Verdict {
    let known = hold(session, clean, index, call).await?;
    session.evidence.note(EventKind::Fault, "fail this call alone with status 500");
    (session.take.model_failure, session.take.fails_once) = (Some(Failure::ServerError), true);
    session.release();
    session.settle().await?;
    let missing = shortfall(clean, index, &session.world().await?).missing;
    if missing.is_empty() { Ok(()) } else { demand_news(session, clean, index, &known) }
}

fn demand_news(session: &Session, clean: &Clean, index: usize, known: &Known) -> Verdict {
    let is_agent = matches!(clean.moves()[index].action, Step::Run { .. });
    if is_agent || !known.news(&session.take.effects.lines).is_empty() {
        return Ok(());
    }
    let fix = "When the run's `status` is `failed`, show its `error`. In Python, let `LLMError` end the operation instead of catching it.";
    let ended = session.take.effects.ended.last().map(|run| format!("; the run is {}", run.status));
    let message = format!("when the model fails, {} tells the user nothing", action_of(clean, index));
    Finding::new("verify/failure-not-shown", message, fix)
        .expected("a line on the page that says so")
        .seen(format!("no new line at any moment{}", ended.unwrap_or_default()))
        .fail()
}

async fn second_time(session: &mut Session, clean: &Clean, index: usize) -> Verdict {
    clean.play_before(session, index + 1).await?;
    let stored = session.world().await?;
    session.evidence.note(EventKind::Fault, "do the same again, and fail the model with status 500");
    session.take.model_failure = Some(Failure::ServerError);
    let is_done =
        again::refill(session, clean, index).await? && session.try_to(&clean.moves()[index].action).await?;
    if !is_done || session.take.effects.model_calls == 0 {
        return Err(Stop::skipped("the step does not ask the model a second time"));
    }
    let loss = loss(&format!("{} a second time", action_of(clean, index)));
    let Some(failure) = failure_of(demand_no_loss(session, clean, [&stored, &stored], loss).await)? else {
        return Ok(());
    };
    match session
        .experiment(async |session| play(session, clean, index, 1, Failure::ServerError).await)
        .await?
    {
        Some(_) => Err(Stop::skipped("the first time fails already")),
        None => failure.fail(),
    }
}

fn loss(action: &str) -> Finding {
    let fix = "Change the stored data only after the model has answered.";
    Finding::new(
        "verify/failure-loses-data",
        format!("when the model fails, {action} loses earlier data"),
        fix,
    )
}

async fn play(session: &mut Session, clean: &Clean, index: usize, call: usize, failure: Failure) -> Verdict {
    let known = hold(session, clean, index, call).await?;
    let held = session.world().await?;
    session.evidence.note(EventKind::Fault, format!("fail it with {}", in_words(failure)));
    session.take.model_failure = Some(failure);
    session.release();
    session.settle().await?;
    session.take.model_failure = None;

    let action = action_of(clean, index);
    let origin = clean.origin(index);
    let (before, after) = (&clean.before(origin).world, &clean.played[index].world);
    let now = demand_no_loss(session, clean, [before, after], loss(&action)).await?;
    demand_no_answer_stored(clean, index, call, &held, &now)?;

    demand_news(session, clean, index, &known)?;
    let was_typed = |text: &&str| clean.before(origin).page.has_in_field(text);
    if let Some(text) = lost_typing(session, &now, clean.typed_for(index).filter(was_typed)).await? {
        let message = format!("when the model fails, {action} throws away what the user typed");
        let finding = Finding::new(
            "verify/typed-text-lost",
            message,
            "Clear the field only once the run has completed.",
        );
        return finding.expected(format!("{} in its field, or stored", quote(text))).fail();
    }

    let mut alerts = known.news_on(&session.take.page);
    if session.is_asking() {
        // The operation asks what to do now, which is more than a scenario can answer.
        return Ok(());
    }
    // The run did without the model and the page took the entry, so nobody would type it again.
    let has_completed = session.take.effects.ended.iter().all(|run| run.status == RunStatus::Completed);
    let is_taken = |text: &str| now.has_gained(text, before) && !session.take.page.has_in_field(text);
    if has_completed && clean.typed_for(index).filter(was_typed).any(is_taken) {
        return Ok(());
    }
    again::demand(session, clean, index, "a failure of the model").await?;
    // A record that was made without the model may go on saying so.
    let has_made_record = has_completed && clean.shape_before(origin).is_outgrown_by(&clean.mask.shape(&now));
    alerts.retain(|alert| alert.kind == LineKind::Alert || !has_made_record);
    demand_alert_gone(session, &alerts, &action)
}

fn in_words(failure: Failure) -> &'static str {
    match failure {
        Failure::ServerError => "status 500",
        Failure::RateLimit => "a lasting status 429",
        Failure::Silence => "silence until the deadline",
        Failure::CutStream => "a stream that is cut off",
        Failure::LengthStop => "a reply that stops at the length limit",
        Failure::Empty => "an empty reply",
        Failure::Prose => "prose in place of JSON",
    }
}

/// The places where the clean reply landed must be as they were.
fn demand_no_answer_stored(clean: &Clean, index: usize, call: usize, held: &World, now: &World) -> Verdict {
    let reply = texts(&clean.played[index].effects.exchanges[call - 1].parsed());
    let is_reply = |stored: &str| {
        let stored = serde_json::from_str::<String>(stored).unwrap_or_default();
        let is_part = |text: &String| mentions(&stored, text) || stored.len() >= 8 && mentions(text, &stored);
        !stored.is_empty() && reply.iter().filter(|text| !text.trim().is_empty()).any(is_part)
    };
    let [held, now] = [held, now].map(|world| clean.mask.shape(world));
    let before = clean.shape_before(clean.origin(index));
    let changes = overwritten(&now, &before, &held, &clean.shape_after(index), is_reply, |value| {
        concerns_data(clean, &[value.to_owned()])
    });
    if changes.is_empty() {
        return Ok(());
    }
    let fix = "Let `LLMError`, or a reply that does not parse, end the operation, and store an answer only when there is one.";
    let message = format!(
        "when the model fails, {} changes the place where its answer is kept",
        action_of(clean, index)
    );
    Finding::new("verify/failure-stored", message, fix)
        .expected("that place as it was before")
        .diff(changes)
        .fail()
}
