//! A step's grant is refused or revoked, or its tool or request fails. The page must say so and recover.

use super::{Case, Material};
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict};
use crate::judge::lines::{Known, demand_alert_gone};
use crate::judge::{action_of, again, demand_no_loss, kept};
use crate::peers::PeerAnswer;
use crate::report::EventKind;
use crate::stage::Session;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Denial {
    Refused,
    /// After the step has worked once.
    Revoked,
    Failed,
    ErrorStatus,
}

impl Denial {
    fn when(self) -> &'static str {
        match self {
            Self::Refused => "the user refuses the grant",
            Self::Revoked => "the user has revoked the grant",
            Self::Failed => "the tool or request fails",
            Self::ErrorStatus => "the server answers with status 500",
        }
    }
}

pub(super) fn cases(material: &Material) -> Vec<Case> {
    let mut cases = Vec::new();
    for clean in material.cleans {
        let calls = |index: usize, method: &str| {
            clean.played[index].effects.calls.iter().any(|called| called == method)
        };
        for index in [0]
            .into_iter()
            .chain(clean.effectful())
            .filter(|&index| calls(index, "tools.call") || calls(index, "net.fetch"))
        {
            let denials = [
                ("refused", Denial::Refused),
                ("revoked", Denial::Revoked),
                ("failed", Denial::Failed),
                ("status-500", Denial::ErrorStatus),
            ];
            for (name, denial) in denials
                .into_iter()
                .filter(|(_, denial)| *denial != Denial::ErrorStatus || calls(index, "net.fetch"))
            {
                let play = async move |session: &mut Session, clean: &Clean| {
                    play(session, clean, index, denial).await
                };
                cases.push(match index {
                    0 => Case::of("permissions", clean, &format!("open/{name}"), play),
                    _ => Case::at("permissions", clean, index, name, play),
                });
            }
        }
    }
    cases
}

async fn play(session: &mut Session, clean: &Clean, index: usize, denial: Denial) -> Verdict {
    let is_second_time = denial == Denial::Revoked;
    clean.play_before(session, index + usize::from(is_second_time)).await?;
    if is_second_time {
        again::refill(session, clean, index).await?;
    }
    let before = session.world().await?;
    session.evidence.note(EventKind::Fault, denial.when());
    match denial {
        Denial::Refused | Denial::Revoked => session.set_grants(false).await?,
        Denial::Failed => session.take.peer_failure = Some(PeerAnswer::Fail),
        Denial::ErrorStatus => {
            session.take.peer_failure = Some(PeerAnswer::Http {
                status: 500,
                headers: Vec::new(),
                body: "Internal Server Error".into(),
            });
        }
    }
    let is_done = session.try_to(&clean.moves()[index].action).await?;
    let effects = session.take_effects();
    if !is_done || effects.calls.iter().all(|method| method != "tools.call" && method != "net.fetch") {
        let reason = "the step makes no call this time";
        return Err(if is_second_time { Stop::skipped(reason) } else { Stop::broken(reason) });
    }

    let (action, when) = (action_of(clean, index), denial.when());
    let known = Known::new(&clean.lines);
    if known.news(&effects.lines).is_empty() {
        let fix = "Catch the rejection (its `code` is `not-granted` for a refusal), check a response's `status`, and say what happened.";
        let finding = Finding::new(
            "verify/failure-not-shown",
            format!("when {when}, {action} tells the user nothing"),
            fix,
        );
        return finding.expected("a line on the page that says so").seen("no new line at any moment").fail();
    }
    let fix = "Change the stored data only after the call has succeeded.";
    let loss =
        Finding::new("verify/failure-loses-data", format!("when {when}, {action} loses earlier data"), fix);
    demand_no_loss(session, clean, [&before, &clean.played[index].world], loss).await?;

    let alerts = known.news_on(&session.take.page);
    session.set_grants(true).await?;
    session.take.peer_failure = None;
    if is_second_time {
        // The step has landed once already, so the clean state is no measure of another time.
        session.try_to(&clean.moves()[index].action).await?;
    } else {
        again::demand(
            session,
            clean,
            index,
            if denial == Denial::Refused { "a refused grant" } else { "a failed call" },
        )
        .await?;
    }
    for expectation in kept::lasting(clean, index).iter().filter(|_| !is_second_time) {
        if let Some(objection) = session.objection(&kept::loosened(expectation)).await? {
            let message = format!("once {when}, {action} does not work again");
            let finding = Finding::new(
                "verify/retry-fails",
                message,
                "Remember no refusal or failure: make the call anew each time.",
            );
            return finding.expected(kept::wanted(expectation)).seen(objection).fail();
        }
    }
    demand_alert_gone(session, &alerts, &action)
}
