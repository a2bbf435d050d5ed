//! An action done twice by accident must count once, and done twice on purpose must count twice.

use opkit_sdk_schema::Step;

use super::{Case, Material};
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict, failure_of};
use crate::judge::lines::{Known, listed};
use crate::judge::{Depth, action_of, again, concerns_data, has_word, restore, shortfall};
use crate::plot::Move;
use crate::report::EventKind;
use crate::stage::{Boundary, Effects, Hold, MOMENT, Session};

const SUITE: &str = "duplicate-click";

/// Nobody clicks on purpose on a button that has turned into one of these.
const OPPOSITES: [&str; 5] = ["cancel", "stop", "abort", "pause", "undo"];

const DOUBLE_FIX: &str = "The second click lands on whatever is at that point by then, which may be another control. \
    Have that ignore a click whose `event.detail` is above 1, as the SDK does for buttons. \
    If twice is meant to count twice, mark the step `\"repeats\": true`.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Twice {
    /// An impatient second click, or key press, while something is held.
    Held(Hold),
    /// A double click at one point, with replies as fast as they come.
    Double,
    /// Enter twice in the field, in place of the click.
    Enter,
}

pub(super) fn cases(material: &Material) -> Vec<Case> {
    let mut cases = Vec::new();
    for (clean, index) in material.effectful().filter(|(clean, index)| clean.moves()[*index].is_gesture()) {
        let (this, played) = (&clean.moves()[index], &clean.played[index]);
        if adds_a_record(clean, index) || this.repeats() && played.changes {
            cases.push(Case::at(SUITE, clean, index, "later", async move |session, clean| {
                later(session, clean, index).await
            }));
        }
        // Ticking a box twice unticks it, whether or not the scenario says so.
        if this.repeats()
            || played.control.checked.is_some() && !matches!(played.control.role.as_str(), "tab" | "option")
        {
            let skip = async |_: &mut Session, _: &Clean| {
                Err(Stop::skipped("doing it twice is meant to count twice"))
            };
            cases.push(Case::at(SUITE, clean, index, "held", skip));
            continue;
        }
        let is_click = matches!(this.action, Step::Click { .. });
        let variants = [
            ("held", Some(Twice::Held(Hold::Reply(1))).filter(|_| !played.effects.calls.is_empty())),
            ("run-held", clean.midst(index).map(|boundary| Twice::Held(Hold::Runs(boundary)))),
            ("double", is_click.then_some(Twice::Double)),
            ("enter", single_line(clean, index).filter(|_| is_click).map(|_| Twice::Enter)),
        ];
        for (name, twice) in variants.into_iter().filter_map(|(name, twice)| Some((name, twice?))) {
            cases.push(Case::at(SUITE, clean, index, name, async move |session, clean| {
                play(session, clean, index, twice).await
            }));
        }
    }
    cases
}

/// The last move before this one that types into a field in which Enter may submit.
fn single_line(clean: &Clean, index: usize) -> Option<usize> {
    (clean.lead_up(index).start.min(index - 1)..index).rfind(|&earlier| {
        let kind = clean.played[earlier].control.kind.as_str();
        clean.moves()[earlier].typed().is_some() && !matches!(kind, "textarea" | "")
    })
}

/// Plays what comes before the move, and gives the move as it is to be made.
async fn lead_to(session: &mut Session, clean: &Clean, index: usize, twice: Twice) -> Verdict<Move> {
    clean.play_before(session, index).await?;
    let this = clean.moves()[index].clone();
    let Some(field) = single_line(clean, index).filter(|_| twice == Twice::Enter) else { return Ok(this) };
    if field < index - 1 {
        // Back into the field, if it is still there.
        session.try_to(&clean.moves()[field].action).await?;
        session.take_effects();
    }
    Ok(Move { action: Step::Press { press: "Enter".into(), repeats: false }, ..this })
}

async fn play(session: &mut Session, clean: &Clean, index: usize, twice: Twice) -> Verdict {
    let Some(failure) = failure_of(do_twice(session, clean, index, twice).await)? else { return Ok(()) };
    let once = async |session: &mut Session| {
        let this = lead_to(session, clean, index, twice).await?;
        session.try_to(&this.action).await?;
        judge(session, clean, index, "", &Effects::default()).await
    };
    match session.experiment(once).await? {
        Some(_) if twice == Twice::Enter => Err(Stop::skipped("Enter does something else than the click")),
        Some(_) => Err(Stop::skipped("the step does not store the same each time")),
        None if twice == Twice::Double && failure.code == "verify/counts-twice" => {
            Finding { fix: DOUBLE_FIX, ..failure }.fail()
        }
        None => failure.fail(),
    }
}

async fn do_twice(session: &mut Session, clean: &Clean, index: usize, twice: Twice) -> Verdict {
    let this = lead_to(session, clean, index, twice).await?;
    let hold = match twice {
        Twice::Held(hold) => hold,
        Twice::Double => Hold::Runs(Boundary::Model),
        Twice::Enter => Hold::Reply(1),
    };
    let acted = session.insist(&this, Some(hold)).await?;
    session.settle_for(MOMENT).await?;
    if twice != Twice::Double && !session.has_held() {
        // The step's first call comes only after a delay.
        session.settle().await?;
        if twice == Twice::Enter && !session.has_held() {
            return Err(Stop::skipped("Enter does not submit"));
        }
        session.demand_held()?;
    }
    match (twice, acted.point) {
        (Twice::Double, Some(point)) => session.finish_double_click(point).await?,
        (_, Some(_)) => {
            let is_same = |name: &str| name == acted.control.name || !has_word(name, &OPPOSITES);
            session.click_again(|control| is_same(&control.name)).await?;
        }
        (_, None) => drop(session.attempt(&this.action, &[], None).await?),
    }
    session.settle_for(MOMENT).await?;
    let while_held = session.take.effects.clone();
    session.evidence.note(EventKind::Fault, "let everything go on");
    session.release();
    session.settle().await?;
    let how = match twice {
        Twice::Double => format!("double-{}", action_of(clean, index)),
        Twice::Enter => format!("pressing Enter twice instead of {}", action_of(clean, index)),
        Twice::Held(_) => format!("{} twice while the first is pending", action_of(clean, index)),
    };
    judge(session, clean, index, &how, &while_held).await
}

async fn judge(session: &Session, clean: &Clean, index: usize, how: &str, while_held: &Effects) -> Verdict {
    let fix = "Ignore the action while it is pending, and ignore a click whose `event.detail` is above 1; the SDK's `action` does both. \
               If twice is meant to count twice, mark the step `\"repeats\": true`.";
    let finding = |what: &str| Finding::new("verify/counts-twice", format!("{how} {what}"), fix);
    let (effects, once) = (&session.take.effects, &clean.played[index].effects);
    let world = session.world().await?;
    let diff = clean.shape_after(index).diff(&clean.mask.shape(&world));
    if effects.model_calls > once.model_calls {
        let seen = format!("{} calls of the model", effects.model_calls);
        return finding("calls the model twice")
            .expected(format!("{}, as after doing it once", once.model_calls))
            .seen(seen)
            .diff(diff)
            .certain()
            .fail();
    }
    if let Some(again) = effects.sent.get(once.sent.len()) {
        return finding("acts on the outside world twice").seen(format!("{again} was called again")).fail();
    }
    if !diff.is_empty() {
        let duplicates = shortfall(clean, index, &world).duplicates;
        let is_loss =
            !clean.played[index].world.lost(&world, &clean.played[index].world, &clean.data).is_empty();
        let what =
            if duplicates.is_empty() { "leaves other data than doing it once" } else { "stores it twice" };
        let is_certain = concerns_data(clean, &duplicates)
            || is_loss && clean.deletes(index) && concerns_data(clean, &diff);
        return finding(what)
            .expected("the same state as after doing it once")
            .certain_if(is_certain)
            .diff(diff)
            .fail();
    }
    let failures = effects.failures();
    let has_failed_early = while_held.failures().len() > once.failures().len();
    let excused = while_held.lines.iter().filter(|_| !has_failed_early);
    let news = Known::new(clean.lines.iter().chain(excused)).news(&effects.lines);
    if failures.len() > once.failures().len() && !news.is_empty() {
        return finding("shows an error for an action that worked")
            .seen(format!("{}, after {}", listed(news), failures.join("; ")))
            .fail();
    }
    if session.is_asking() && effects.runs.len() > once.runs.len() && effects.ended.len() <= once.ended.len()
    {
        return finding("starts two runs, which both ask").fail();
    }
    Ok(())
}

fn adds_a_record(clean: &Clean, index: usize) -> bool {
    let played = &clean.played[index];
    let is_stored = |text: &str| played.world.has_gained(text, &clean.before(index).world);
    clean.adds(index) && played.effects.interventions == 0 && clean.typed_for(index).any(is_stored)
}

/// The same action once more, long after the first has ended. A guard must not swallow it without a word.
async fn later(session: &mut Session, clean: &Clean, index: usize) -> Verdict {
    let action = &clean.moves()[index].action;
    clean.play_before(session, index + 1).await?;
    session.evidence.note(EventKind::Fault, "do the same again, later");
    session.take.script.rewind(clean.model_calls_before(index));
    // A form that has emptied itself asks for a new record. Otherwise, saving the same one again is right.
    let is_new_entry = adds_a_record(clean, index)
        && !clean.typed_for(index).any(|text| clean.played[index].page.has_in_field(text));
    let counts = async |session: &mut Session| {
        if !is_new_entry {
            return Ok(session.try_to(action).await?.then(|| session.take.effects.any()));
        }
        let before = clean.mask.shape(&session.world().await?);
        let is_done = session.try_to(action).await?;
        let has_grown = before.is_outgrown_by(&clean.mask.shape(&session.world().await?));
        Ok::<_, Stop>(is_done.then_some(has_grown))
    };
    let counted = if again::refill(session, clean, index).await? { counts(session).await? } else { None };
    let Some(has_counted) = counted else { return Err(Stop::skipped("the step cannot simply be repeated")) };
    if has_counted || !Known::new(&clean.lines).news(&session.take.effects.lines).is_empty() {
        return Ok(());
    }
    let message = format!("{} again later is swallowed without a word", action_of(clean, index));
    if session.take.effects.replayed > 0 {
        let fix =
            "Make a new request key for each deliberate action, and keep it only until its run has ended.";
        let seen = "the request key brought back the first run, so nothing ran";
        return Finding::new("verify/repeat-swallowed", message, fix).seen(seen).fail();
    }
    // Refusing the same again may be the app's rule, as with tags. Then a new view refuses it too.
    session.seal_evidence().await;
    clean.play_before(session, index + 1).await?;
    session.reopen().await?;
    restore(session, clean, index, Depth::All).await?;
    session.take.script.rewind(clean.model_calls_before(index));
    session.take_effects();
    if counts(session).await? != Some(true) {
        return Ok(());
    }
    let fix = "Lift the guard, and make a new id, once the first has ended. If the same is refused on purpose, say so on the page.";
    let seen = "nothing new was stored, although it works in a reopened view";
    Finding::new("verify/repeat-swallowed", message, fix).seen(seen).certain().fail()
}
