//! Gets to a place in the app, makes a gesture there, and sees what comes of it.

use std::rc::Rc;

use opkit_sdk_schema::{Scenario, Step};
use serde_json::Value;

use super::beat::{Beat, Scene};
use super::gesture::{Gesture, Plan};
use super::offer::{Purpose, survey};
use super::project::{FILE_MARKER, sample_project, sample_text};
use super::replies::guesses;
use super::values::Style;
use crate::finding::{Stop, Verdict};
use crate::stage::{Script, Session};
use crate::world::{texts, without_times};

const MOST_BEATS: usize = 160;

pub(super) struct Explorer<'s> {
    pub session: &'s mut Session,
    pub has_hung: bool,
    project: Vec<(String, String)>,
    /// The beat that the session stands at, and the replies that it was begun with.
    at: Option<(usize, Vec<Value>)>,
    beats: usize,
}

impl<'s> Explorer<'s> {
    pub fn new(session: &'s mut Session) -> Self {
        let project = sample_project(&session.app.candidate);
        Self { session, has_hung: false, project, at: None, beats: 0 }
    }

    pub fn is_spent(&self) -> bool {
        self.has_hung || self.beats >= MOST_BEATS
    }

    /// The files and replies of a scenario that ends with the beat.
    pub fn setting(&self, beat: &Beat) -> Scenario {
        let uploads = beat.all_steps().filter_map(upload);
        let project = self.project.iter().cloned().chain(uploads).collect();
        Scenario { project, model: beat.model.clone(), ..Scenario::default() }
    }

    pub async fn open(&mut self) -> Verdict<Rc<Beat>> {
        let mut opening = Beat::default();
        self.go_to(&opening, &[]).await?;
        opening.scene = self.look(&opening).await?;
        Ok(Rc::new(opening))
    }

    /// Says that the session has been moved by hand.
    pub fn stray(&mut self) {
        self.at = None;
    }

    /// Says whether the path could be followed again.
    pub async fn go_to(&mut self, place: &Beat, model: &[Value]) -> Verdict<bool> {
        let wanted = Some((place.id, model.to_vec()));
        if self.at.take() != wanted {
            let setting = Scenario { model: model.to_vec(), ..self.setting(place) };
            self.session.start_case();
            self.session.begin(&setting, Script::new(&setting, Rc::default())).await?;
            self.session.reopen().await?;
            for step in place.all_steps() {
                if !self.session.try_to(step).await? {
                    return Ok(false);
                }
            }
        }
        self.at = wanted;
        Ok(true)
    }

    /// The texts that are the user's data by the end of a beat.
    fn known(&self, beat: &Beat) -> Vec<String> {
        let replies = beat.backwards().flat_map(Beat::replies);
        let paths = self.files().into_iter();
        let names = paths.clone().filter_map(|path| Some(path.rsplit_once('/')?.1));
        let files = paths.chain(names).chain([FILE_MARKER]).map(String::from);
        beat.all_markers().into_iter().chain(replies).chain(files).collect()
    }

    pub async fn look(&mut self, beat: &Beat) -> Verdict<Scene> {
        let known = self.known(beat);
        Ok(Scene {
            offers: survey(self.session, &known).await?,
            world: self.session.world().await?,
            page: self.session.take.page.clone(),
            is_asking: self.session.is_asking(),
        })
    }

    /// Makes a gesture in the plainest way that the app accepts. `None` if it cannot be made at all.
    pub async fn make(
        &mut self,
        place: &Rc<Beat>,
        gesture: &Gesture,
        insists: bool,
    ) -> Verdict<Option<Beat>> {
        let works = |beat: &Beat| beat.breaks || !beat.is_refused() && (beat.has_effect() || beat.reveals());
        let Some(mut beat) = self.make_in(place, gesture, Style::Fitting).await? else { return Ok(None) };
        let is_refused_field = gesture.offer.purpose == Purpose::Fill && beat.is_refused();
        if insists && (gesture.enters() && gesture.offer.purpose == Purpose::Click || is_refused_field) {
            let mut plans = vec![self.plan(place, gesture, Style::Fitting)];
            for style in Style::ALL {
                let plan = self.plan(place, gesture, style);
                if !works(&beat) && !plans.contains(&plan) {
                    plans.push(plan);
                    let other = self.make_in(place, gesture, style).await?;
                    let is_better = |other: &Beat| works(other) || other.has_effect() && !beat.has_effect();
                    beat = other.filter(is_better).unwrap_or(beat);
                }
            }
        }
        // Fields that only happen to be near the button are left out.
        if !gesture.fields.is_empty()
            && !beat.breaks
            && (beat.has_live_field || !beat.consumes())
            && works(&beat)
        {
            let bare = self.make_in(place, &gesture.bare(), Style::Fitting).await?;
            let is_same = |bare: &Beat| {
                let [with, without] = [&beat, bare].map(|either| without_times(either.scene.world.value()));
                works(bare)
                    && bare.has_effect() == beat.has_effect()
                    && (!gesture.enters() || beat.changes && with == without)
            };
            beat = bare.filter(is_same).unwrap_or(beat);
        }
        Ok(Some(beat))
    }

    fn files(&self) -> Vec<&str> {
        self.project.iter().map(|(path, _)| path.as_str()).collect()
    }

    fn plan(&self, place: &Beat, gesture: &Gesture, style: Style) -> Plan {
        gesture.plan(style, place.backwards().flat_map(Beat::typed).count(), &self.files())
    }

    pub async fn make_in(
        &mut self,
        place: &Rc<Beat>,
        gesture: &Gesture,
        style: Style,
    ) -> Verdict<Option<Beat>> {
        let beat = self.play(place, &self.plan(place, gesture, style), Some(gesture)).await?;
        Ok(beat.map(|beat| Beat { style, ..beat }))
    }

    /// Plays a plan, with other replies of the model for as long as the app makes nothing of them.
    pub async fn play(
        &mut self,
        place: &Rc<Beat>,
        plan: &Plan,
        gesture: Option<&Gesture>,
    ) -> Verdict<Option<Beat>> {
        let Some(first) = self.play_with(place, plan, gesture, place.model.clone()).await? else {
            return Ok(None);
        };
        let is_understood = |beat: &Beat| {
            let replies = beat.effects.exchanges.iter().flat_map(|exchange| texts(&exchange.parsed()));
            let mut replies = replies.peekable();
            let is_used = |reply: String| beat.scene.displays(&reply) || beat.scene.stores(&reply);
            !beat.is_refused() && (replies.peek().is_none() || replies.any(is_used))
        };
        let Some(asked) = first.effects.exchanges.last().filter(|exchange| exchange.reply.is_string()) else {
            return Ok(Some(first));
        };
        if !is_understood(&first) && !first.breaks && place.model.is_empty() {
            for guess in guesses(&asked.prompt, &self.known(&first)) {
                let other = self.play_with(place, plan, gesture, vec![guess]).await?;
                if let Some(other) = other.filter(|other| is_understood(other) && !other.breaks) {
                    return Ok(Some(other));
                }
            }
        }
        Ok(Some(first))
    }

    async fn play_with(
        &mut self,
        place: &Rc<Beat>,
        plan: &Plan,
        gesture: Option<&Gesture>,
        model: Vec<Value>,
    ) -> Verdict<Option<Beat>> {
        if self.is_spent() || !self.go_to(place, &model).await? {
            return Ok(None);
        }
        self.beats += 1;
        let mut beat = Beat {
            id: self.beats,
            earlier: Some(place.clone()),
            gesture: gesture.cloned(),
            markers: plan.markers.clone(),
            scene: place.scene.clone(),
            model,
            ..Beat::default()
        };
        let breaches = self.session.standing_findings(false).len();
        match self.act(&mut beat, plan).await {
            Ok(true) => beat.breaks = self.session.standing_findings(false).len() > breaches,
            Ok(false) => {
                self.at.take_if(|_| beat.steps.len() > 1);
                return Ok(None);
            }
            // The scenario's clean run will meet the same finding, and explain it.
            Err(Stop::Failed(finding)) => {
                (beat.breaks, self.has_hung, self.at) = (true, finding.is_hang, None);
                return Ok(Some(beat).filter(|_| finding.is_certain));
            }
            Err(stop) => return Err(stop),
        }
        for check in beat.likely_checks(&self.files()) {
            if self.session.objection(&check).await?.is_none() {
                beat.checks.push(check);
            }
        }
        beat.checks.splice(0..0, beat.receipt());
        let ticks = |at: &Beat| at.scene.offers.iter().map(|offer| offer.control.checked).collect::<Vec<_>>();
        let is_unmoved = matches!(beat.steps[..], [Step::Click { .. }])
            && !beat.breaks
            && !beat.has_effect()
            && beat.scene.page.lines == place.scene.page.lines
            && ticks(&beat) == ticks(place)
            && !beat.reveals();
        if !is_unmoved {
            self.at = Some((beat.id, beat.model.clone()));
        }
        Ok(Some(beat))
    }

    /// Says whether the plan's last step could be done.
    async fn act(&mut self, beat: &mut Beat, plan: &Plan) -> Verdict<bool> {
        self.session.take_effects();
        for step in &plan.inputs {
            if !self.step(beat, step).await? {
                beat.steps.pop();
            }
        }
        beat.has_live_field = !self.session.take_effects().saves.is_empty();
        for (index, step) in plan.triggers.iter().enumerate() {
            if index > 1 {
                // The key before this one did nothing.
                beat.steps.pop();
            }
            let (world, downloads) = (self.session.world().await?, self.session.take.downloads.len());
            self.session.take_effects();
            if !self.step(beat, step).await? {
                return Ok(false);
            }
            beat.effects = self.session.take_effects();
            beat.download = self.session.take.downloads.get(downloads).cloned();
            beat.scene = self.look(beat).await?;
            beat.changes = without_times(world.value()) != without_times(beat.scene.world.value());
            if beat.has_effect() || index > 0 && (beat.lands() || beat.is_refused()) {
                return Ok(true);
            }
        }
        beat.steps.truncate(beat.steps.len() - usize::from(plan.triggers.len() > 1));
        Ok(true)
    }

    async fn step(&mut self, beat: &mut Beat, step: &Step) -> Verdict<bool> {
        if let Some((path, text)) = upload(step) {
            std::fs::write(self.session.take.project.join(path), text)?;
        }
        beat.steps.push(step.clone());
        self.session.try_to(step).await
    }
}

/// The path and text of the file that a step uploads.
fn upload(step: &Step) -> Option<(String, String)> {
    match step {
        Step::Upload { with, .. } => Some((with.clone(), sample_text(with))),
        _ => None,
    }
}
