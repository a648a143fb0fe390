//! Doing what a page asks of the run.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use spam_agents::controls::Operation;
use spam_core::sorting::CollectOrdered;
use spam_core::{Interval, Time};

use super::{Session, send_download};
use crate::inputs::Action;
use crate::play::authoring::Job;
use crate::play::keying::{self, Key};
use crate::play::message::ToPage;
use crate::play::open_scene::OpenScene;
use crate::play::request::{Request, SPEEDS};
use crate::play::views::Export;
use crate::play::{json, user_input};

/// A request that has taken longer has waited for an answer, and that time is not caught up with.
const LONGEST_REQUEST: Duration = Duration::from_millis(100);

type Outcome = Result<(), String>;

impl Session<'_> {
    pub(super) fn handle_request(
        &mut self,
        open_scene: &mut OpenScene,
        id: u64,
        received_at: Instant,
        request: Request,
    ) {
        let (Some(place), began) = (self.tabs.iter().position(|tab| tab.id == id), Instant::now()) else { return };
        if let Err(cause) = self.apply_request(open_scene, place, received_at, request) {
            self.tabs[place].send(ToPage::Refusal(cause));
        }
        if !self.playback.playing || (began.elapsed() > LONGEST_REQUEST && !self.playback.shared) {
            self.pacer.keep(open_scene.run.time(), 0.0);
        }
    }

    fn apply_request(
        &mut self,
        open_scene: &mut OpenScene,
        tab: usize,
        received_at: Instant,
        request: Request,
    ) -> Outcome {
        // The simulation runs just behind the clock, so an event falls at its true place in a cycle to come.
        let due = if self.pacer.is_unpaced() { open_scene.run.time() } else { self.pacer.due(received_at) };
        let (clock, run, playing) =
            (open_scene.run.simulation.clock(), &mut open_scene.run, &mut self.playback.playing);
        match request {
            Request::Pause | Request::Speed(_) | Request::Step if run.conductor.is_some() => {
                return Err("This scene shares its time with other processes.".into());
            }
            Request::Play => *playing = true,
            Request::Pause => {
                run.stop_catching_up();
                *playing = false;
            }
            Request::Speed(speed) if speed.is_none_or(|speed| SPEEDS.contains(&speed)) => self.playback.speed = speed,
            Request::Step => {
                run.stop_catching_up();
                run.advance(clock.cycle_end(run.time()), None);
                *playing = false;
            }
            Request::Back | Request::Seek(_) if run.history.is_none() => {
                let cause = self.broadcaster.borrow().scene.no_history.clone();
                return Err(format!("It cannot be scrubbed: {}.", cause.as_deref().unwrap_or("it has not started")));
            }
            Request::Back => {
                run.seek(clock.cycle_start(clock.cycle_at(run.time() - Time::TICK).unwrap_or(0)));
                *playing = false;
            }
            Request::Seek(seconds) => {
                run.seek(Time::ZERO.after(seconds));
                *playing = false;
            }
            Request::Cut => user_input::cut(run)?,
            Request::Edit { actuator, value } => user_input::edit(run, actuator, due, |it| json::to_value(&value, it))?,
            Request::Hold { button, down } => self.tabs[tab].user_input.hold(run, button, down, due)?,
            Request::Choose { actuator, choice } => {
                user_input::edit(run, actuator, due, |it| user_input::choice(it, choice))?
            }
            Request::Release(actuator) => user_input::release(run, actuator)?,
            Request::ReleaseAll => {
                let all: Vec<String> = user_input::overridden(run).into_iter().map(Into::into).collect();
                all.into_iter().try_for_each(|actuator| user_input::release(run, actuator))?;
            }
            Request::Drag { picture, handle, at } => {
                let (display, simulation) = (open_scene.widgets.displays.get(picture), &run.simulation);
                let writes = display
                    .map(|it| it.drag(simulation, &open_scene.widgets.catalogue(simulation).outline, &handle, at));
                self.tabs[tab].user_input.drag(run, writes.unwrap_or_default())?;
            }
            Request::Drop => self.tabs[tab].user_input.drop(run)?,
            Request::Operate { agent, operation } if !run.is_finished() => {
                let agent = open_scene.widgets.operated.get(agent).ok_or("no such agent has controls")?;
                self.tabs[tab].user_input.operate(run, agent, &operation, due)?;
                // An event has no effect while the run is paused.
                *playing |= matches!(operation, Operation::Grab { .. });
            }
            Request::Pin => {
                let curves = self.curves(&open_scene.run);
                self.earlier_runs.pin(curves)?;
                open_scene.run.version += 1;
            }
            Request::Unpin(place) if place < self.earlier_runs.pinned.len() => {
                self.earlier_runs.pinned.remove(place);
                run.version += 1;
            }
            Request::Key(actuator) => self.key(open_scene, tab, Some(actuator))?,
            Request::KeyOverrides => self.key(open_scene, tab, None)?,
            Request::SaveLog => {
                send_download(open_scene, &self.tabs[tab], "inputs.ron", self.log(open_scene).to_string())
            }
            Request::Export { actuators, from, to } => {
                self.exports.retain(|(id, _)| *id != self.tabs[tab].id);
                self.exports.push((self.tabs[tab].id, Export::new(run, actuators, [from, to])?));
                self.want_recordings(open_scene);
            }
            _ => {}
        }
        Ok(())
    }

    /// Makes a key of the present value of one actuator, or else keys of all overrides. The overrides of what is keyed go.
    fn key(&mut self, OpenScene { run, .. }: &mut OpenScene, tab: usize, only: Option<String>) -> Outcome {
        let root =
            self.draft.root().filter(|_| !self.draft.has_errors).ok_or("the scene's errors must be mended first")?;
        let (mut rest, cycle) = (run.take(), run.simulation.clock().step().length());
        let overrides = rest.inputs.iter().filter(|(_, input)| matches!(input.action, Action::Override(_)));
        let keyed: BTreeSet<_> = only.clone().map_or_else(
            || overrides.map(|(_, it)| it.actuator.clone()).collect_ordered(),
            |it| std::iter::once(it).collect_ordered(),
        );
        let mut edits = Vec::new();
        for actuator in &keyed {
            let (keys, windows) = match only {
                Some(_) => {
                    let key = Key::present(&mut run.simulation, actuator).ok_or("its value is not known")?;
                    (vec![key], vec![Interval::ALWAYS])
                }
                None => {
                    (keying::keys_of_overrides(&rest, actuator, cycle), keying::windows_of_overrides(&rest, actuator))
                }
            };
            edits.extend(keying::edits(root, &run.simulation, actuator, &keys, &windows)?);
        }
        rest.inputs.retain(|(_, input)| !keyed.contains(&input.actuator));
        self.jobs.send(Job::Keys { edits, rest: rest.into_slot(), reply: self.tabs[tab].replier() }).ok();
        Ok(())
    }
}
