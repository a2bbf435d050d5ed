//! The first open: the backend imports, and the page draws in both themes and at both widths.

use opkit_sdk_schema::words::{count, suggest};
use opkit_sdk_schema::{MANIFEST_FILE, Scenario};
use serde::Deserialize;

use super::{Case, Material, OPEN};
use crate::browser::ColorScheme;
use crate::finding::{Finding, Verdict, failure_of};
use crate::stage::{Script, Session, reason};

const WIDE: u32 = 1280;
const NARROW: u32 = 390;
const HEIGHT: u32 = 800;

pub(crate) fn cases(_: &Material) -> Vec<Case> {
    let schemes = [("light", ColorScheme::Light), ("dark", ColorScheme::Dark)];
    let looks = schemes.into_iter().flat_map(|scheme| [(scheme, WIDE), (scheme, NARROW)]);
    let case = |((name, scheme), width)| {
        Case::new(format!("{OPEN}/{name}-{width}"), async move |session| {
            dress(session, scheme, width).await?;
            let failure = failure_of(first_open(session, width).await)?;
            if !session.evidence.warnings.is_empty() || !session.standing_findings(true).is_empty() {
                session.seal_evidence().await;
            }
            dress(session, ColorScheme::Light, WIDE).await?;
            failure.map_or(Ok(()), Finding::fail)
        })
    };
    looks.map(case).collect()
}

async fn dress(session: &Session, scheme: ColorScheme, width: u32) -> Verdict {
    tokio::try_join!(session.page().set_color_scheme(scheme), session.page().set_viewport(width, HEIGHT))?;
    Ok(())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Flaws {
    unnamed: Vec<String>,
    without_alt: Vec<String>,
    overflow: u32,
}

async fn first_open(session: &mut Session, width: u32) -> Verdict {
    session.begin(&Scenario::default(), Script::default()).await?;
    session.reopen().await?;
    let flaws: Flaws = session.probe("flaws()").await?;
    let mut warn = |code, message: String, fix, seen: String| {
        session.evidence.warnings.push(Finding::new(code, message, fix).seen(seen).warning().standalone());
    };
    if !flaws.unnamed.is_empty() {
        let message = format!("a screen reader cannot name {}", count(flaws.unnamed.len(), "control"));
        warn(
            "verify/unnamed-control",
            message,
            "Give each a `<label>`, text or an `aria-label`.",
            first_few(&flaws.unnamed),
        );
    }
    if !flaws.without_alt.is_empty() {
        let message = format!("`alt` is missing from {}", count(flaws.without_alt.len(), "image"));
        warn(
            "verify/missing-alt",
            message,
            "Describe each in `alt`, or give decoration `alt=\"\"`.",
            first_few(&flaws.without_alt),
        );
    }
    if flaws.overflow > 1 {
        let fix = "Replace fixed widths with `max-width`, and let wide rows wrap.";
        warn(
            "verify/overflow",
            format!("the page scrolls sideways at {width} px"),
            fix,
            format!("{} px too wide", flaws.overflow),
        );
    }
    Ok(())
}

fn first_few(tags: &[String]) -> String {
    tags[..tags.len().min(3)].join(" ")
}

/// Played before all others: without a backend that imports, they could only repeat its error.
pub(crate) fn backend_case() -> Case {
    Case::new(format!("{OPEN}/backend"), async |session| {
        let found = match session.inspect_backend().await? {
            Ok(found) => found,
            Err(refusal) => {
                let file = refusal["file"]
                    .as_str()
                    .map(|file| (file.to_owned(), refusal["line"].as_u64().map(|line| line as u32)));
                let fix = "Mend the import. Packages that it needs go in `backend.dependencies`.";
                let finding = Finding::new("verify/backend-import", reason(&refusal), fix).in_source(file);
                let log = refusal["log"].as_str().unwrap_or_default().to_owned();
                session.evidence.trace.python.push(crate::report::RunLog { operation: "import".into(), log });
                return finding.certain().standalone().fail();
            }
        };
        let defined: Vec<_> =
            found["operations"].as_array().into_iter().flatten().filter_map(|name| name.as_str()).collect();
        let missing: Vec<_> = session
            .app
            .manifest()
            .operations
            .keys()
            .filter(|name| !defined.contains(&name.as_str()))
            .collect();
        let Some(first) = missing.first() else { return Ok(()) };
        let names = missing.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        let fix = "Add each to the dict that `backend.entry` names, or take it out of the manifest.";
        Finding::new("verify/operation-missing", format!("the backend does not define {names}"), fix)
            .seen(suggest(first, defined.iter().copied()))
            .in_source(Some((MANIFEST_FILE.into(), None)))
            .certain()
            .standalone()
            .fail()
    })
}
