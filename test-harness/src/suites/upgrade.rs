//! The candidate opens what an earlier version stored: in that version's scenarios, and in real instances.

use std::rc::Rc;

use opkit_sdk_schema::{Candidate, MANIFEST_FILE};

use super::{Case, Material, UPGRADE};
use crate::clean::Clean;
use crate::finding::{Finding, Stop, Verdict};
use crate::judge::kept;
use crate::plot::{Move, Plot, quote};
use crate::report::EventKind;
use crate::stage::{App, Session};
use crate::{Options, RealInstance};

const FIX: &str =
    "Read what the earlier version stored, or raise `dataSchema` and convert it in `backend.migrations`.";

pub(super) fn cases(material: &Material) -> Vec<Case> {
    let Some(earlier) = &material.options.earlier else { return Vec::new() };
    let refusal = incompatibility(&earlier.candidate, material.app);
    let is_compatible = refusal.is_none();
    let mut cases = vec![Case::new(format!("{UPGRADE}/manifest"), async move |_| {
        refusal.clone().map_or(Ok(()), Finding::fail)
    })];
    if !is_compatible || !material.app.stores() {
        return cases;
    }
    let (options, cleans) = (Rc::new(material.options.clone()), material.cleans.to_vec());
    let names: Vec<_> = earlier.candidate.scenarios().iter().map(|file| Some(file.name.clone())).collect();
    for name in if names.is_empty() { vec![None] } else { names } {
        let (options, cleans) = (options.clone(), cleans.clone());
        cases.push(Case::new(
            format!("{UPGRADE}/{}", name.as_deref().unwrap_or("found")),
            async move |session| from_scenarios(session, &options, name.as_deref(), &cleans).await,
        ));
    }
    for (number, instance) in (1..).zip(earlier.instances.clone()) {
        cases.push(Case::new(format!("{UPGRADE}/instance-{number}"), async move |session| {
            from_instance(session, &instance).await
        }));
    }
    cases
}

fn incompatibility(earlier: &Candidate, app: &App) -> Option<Finding> {
    let (old, new) = (earlier.manifest(), app.manifest());
    let unmigrated = (old.data_schema + 1..=new.data_schema).find(|schema| new.migration(*schema).is_none());
    let (message, fix) = if old.id != new.id {
        (
            format!("the earlier version is of `{}`, not of `{}`", old.id, new.id),
            "Give `--from` an earlier version of this app.",
        )
    } else if old.scope != new.scope {
        (
            "`scope` has changed, so the stored data would belong to no instance".into(),
            "Keep the scope, or give the app a new `id`.",
        )
    } else if new.data_schema < old.data_schema {
        (
            format!("`dataSchema` goes back from {} to {}", old.data_schema, new.data_schema),
            "Keep or raise it. To go back to an earlier version, use `opkit rollback`.",
        )
    } else {
        let schema = unmigrated?;
        (
            format!("`dataSchema` is now {}, but nothing migrates data to {schema}", new.data_schema),
            "Name a function for each step in `backend.migrations`, as in {\"2\": \"module:function\"}.",
        )
    };
    Some(
        Finding::new("verify/incompatible", message, fix)
            .in_source(Some((MANIFEST_FILE.into(), None)))
            .certain()
            .standalone(),
    )
}

/// Makes data with the earlier version's scenario of that name, or else with those found in it.
async fn from_scenarios(
    session: &mut Session,
    options: &Options,
    name: Option<&str>,
    cleans: &[Rc<Clean>],
) -> Verdict {
    let Some(earlier) = &options.earlier else { return Ok(()) };
    let app = App::new(
        &earlier.candidate,
        &Options { trusted: earlier.trusted || options.trusted, trace_stack: None, ..options.clone() },
    );
    let mut old = Session::new(Rc::new(app.map_err(Stop::Broken)?), session.browser.clone()).await?;
    let plots = crate::verify::plots(&mut old).await?;
    for plot in plots.into_iter().filter(|plot: &Plot| name.is_none_or(|name| plot.name == name)) {
        let Some(clean) = failure_as_none(crate::verify::record(&mut old, plot).await)? else {
            return Err(Stop::skipped("the earlier version fails this scenario itself"));
        };
        // Before each deletion as well, since a scenario may end by deleting what it made.
        let ends = clean
            .plot
            .all()
            .filter(|&index| index > 0 && clean.deletes(index))
            .take(1)
            .chain([clean.last() + 1]);
        for end in ends {
            clean.play_before(&mut old, end).await?;
            old.cancel_live_runs().await?;
            session.begin_from(&old.take.data_dir, Some(&old.take.project)).await?;
            session.evidence.note(
                EventKind::Fault,
                format!("start from the data of the earlier version's scenario {}", quote(&clean.plot.name)),
            );
            open_old_data(session, &clean, end - 1, cleans).await?;
        }
    }
    Ok(())
}

fn failure_as_none<T>(verdict: Verdict<T>) -> Verdict<Option<T>> {
    match verdict {
        Err(Stop::Failed(_)) => Ok(None),
        other => other.map(Some),
    }
}

async fn open_old_data(session: &mut Session, old: &Clean, upto: usize, cleans: &[Rc<Clean>]) -> Verdict {
    let stored = &old.played[upto].world;
    let typed = old.moves()[..=upto].iter().filter_map(Move::typed);
    let texts: Vec<_> = old.data.iter().filter(|text| stored.holds(text)).collect();
    let typed: Vec<_> = typed.filter(|text| texts.iter().any(|kept| kept == text)).collect();
    session.reopen().await?;
    let demand_stored = async |session: &Session, when: &str| {
        let now = session.world().await?;
        let lost: Vec<_> =
            typed.iter().filter(|text| !now.holds(text)).map(|text| format!("- {}", quote(text))).collect();
        let finding = Finding::new(
            "verify/upgrade-loses-data",
            format!("what the earlier version stored is lost {when}"),
            FIX,
        );
        if lost.is_empty() { Ok(()) } else { finding.diff(lost).certain().standalone().fail() }
    };
    demand_stored(session, "when this one opens it").await?;

    let shown = kept::derived(old, upto)
        .into_iter()
        .filter(|e| matches!(e.check, opkit_sdk_schema::Step::Expect { count: None | Some(1..), .. }));
    let anywhere = shown.map(|mut expectation| {
        if let opkit_sdk_schema::Step::Expect { within, .. } = &mut expectation.check {
            *within = None;
        }
        expectation
    });
    if let Some((expectation, _)) = kept::unmet(session, old, upto, anywhere.collect()).await?.first() {
        let finding = Finding::new(
            "verify/upgrade-hides-data",
            "what the earlier version stored is no longer shown",
            FIX,
        );
        session.evidence.warnings.push(finding.expected(kept::wanted(expectation)).warning().standalone());
    }

    // The first save is what writes over data that the new version could not read.
    let adds = |clean: &Clean, index: usize| clean.adds(index) && clean.typed_for(index).next().is_some();
    if let Some((clean, index)) =
        cleans.iter().find_map(|clean| Some((clean, clean.effectful().find(|&index| adds(clean, index))?)))
    {
        session.take.script = clean.script();
        session.reopen().await?;
        for earlier in clean.lead_up(index).start..=index {
            let action = match &clean.moves()[earlier].action {
                opkit_sdk_schema::Step::Fill { fill, .. }
                    if crate::judge::varied(clean, earlier) != clean.moves()[earlier].action =>
                {
                    opkit_sdk_schema::Step::Fill { fill: fill.clone(), with: "Added later".into() }
                }
                other => other.clone(),
            };
            session.try_to(&action).await?;
        }
        let is_in_list = |text: &&str| {
            old.shape_after(upto)
                .facts()
                .iter()
                .any(|(path, value)| path.contains("/*") && value.contains(*text))
        };
        if typed.iter().all(is_in_list) {
            demand_stored(session, "at this one's first save").await?;
        }
        if let Some(error) = session
            .take
            .effects
            .ended
            .iter()
            .filter_map(|run| run.error.as_ref())
            .find(|error| super::operations::is_slip(error))
        {
            let finding = Finding::new(
                "verify/upgrade-breaks",
                "an operation crashes on what the earlier version stored",
                FIX,
            );
            return finding.seen(error).certain().standalone().fail();
        }
    }
    Ok(())
}

/// Opens a copy of real data. The real project stays out of reach.
async fn from_instance(session: &mut Session, instance: &RealInstance) -> Verdict {
    let of =
        instance.project.as_ref().map(|project| format!(" of {}", project.display())).unwrap_or_default();
    session.begin_from(&instance.data_dir, None).await?;
    session.evidence.note(EventKind::Fault, format!("copy the real data{of}"));
    let migrated = session.world().await?;
    session.reopen().await?;
    // Without its project, an app may rightly drop what it knew of the files.
    let losses = migrated.lost(&session.world().await?, &migrated, &[]);
    if losses.is_empty() || instance.project.is_some() {
        return Ok(());
    }
    let finding =
        Finding::new("verify/upgrade-loses-data", "this version loses records when it opens your data", FIX);
    finding.diff(losses).certain().standalone().fail()
}
