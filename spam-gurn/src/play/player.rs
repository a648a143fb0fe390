//! Running a simulation at a person's pace.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use spam_agents::{Button, Gesture, PendulumDisplay, PendulumInput, Sketch};
use spam_core::{Error, Handle, Simulation, Time};

use super::feed::{Feed, Heading, Label, Remote, Request, Sample, Status, Welcome, lock};
use super::pacer::Pacer;
use crate::columns::{Cell, Columns};
use crate::report::warn;

/// The longest that the player sleeps, and the longest that it computes without looking up.
const NAP: Duration = Duration::from_millis(4);
const SPRINT: Duration = Duration::from_millis(25);

/// No more samples than this go to the pages in a second of the wall clock.
const SAMPLE_RATE: f64 = 250.0;

/// No more columns than this are plotted, and no more sketches shown.
const PLOTTED: usize = 32;
const SKETCHES: usize = 36;

const SPEEDS: std::ops::RangeInclusive<f64> = 1e-3..=1e3;

pub(crate) struct Player<M> {
    /// Builds the simulation afresh, which resets agents that cannot rewind too.
    make: M,
    simulation: Simulation,
    columns: Columns,
    display: Option<String>,
    sketches: Vec<String>,
    buttons: Vec<String>,
    gestures: Option<Handle<Gesture>>,
    pacer: Pacer,
    status: Status,
    samples: Vec<Sample>,
    next_sample: Time,
    last_gesture: Time,
    feed: Arc<Mutex<Feed>>,
    requests: Receiver<(Instant, Request)>,
}

impl<M: FnMut() -> Result<Simulation, String>> Player<M> {
    pub(crate) fn new(scene: &str, mut make: M) -> Result<(Self, Remote), String> {
        let mut simulation = make()?;
        simulation.settle().map_err(|error| error.to_string())?;
        let columns = Columns::of(&simulation).map_err(|error| error.to_string())?;
        let display =
            simulation.agents().find_map(|name| Some((name, simulation.agent::<PendulumDisplay>(name).ok()?)));
        let input = simulation.agents().find(|name| simulation.agent::<PendulumInput>(name).is_ok());
        let gestures = input.and_then(|name| simulation.handle(&format!("{name}.gestures")).ok());
        let headings = columns
            .columns
            .iter()
            .take(PLOTTED)
            .map(|column| Heading { name: column.name.clone(), unit: column.unit.clone() });
        let reach = display.map(|(_, display)| {
            let _ = display;
            2.0
        });
        let buttons = simulation.agents().filter_map(|name| Some((name, simulation.agent::<Button>(name).ok()?)));
        let label = |(name, button): (&str, &Button)| {
            let text = if button.label().is_empty() { name } else { button.label() };
            (name.to_string(), Label { text: text.into(), key: button.key() })
        };
        let ((buttons, labels), takes_gestures) = (buttons.map(label).unzip(), gestures.is_some());
        let welcome =
            Welcome { scene: scene.into(), columns: headings.collect(), reach, takes_gestures, buttons: labels };
        let sketches = simulation.agents().filter(|name| simulation.agent::<Sketch>(name).is_ok());
        let (sender, requests) = sync_channel(1024);
        let remote = Remote { welcome: Arc::new(welcome), feed: Arc::default(), requests: sender };
        let player = Self {
            make,
            columns,
            display: display.map(|(name, _)| name.into()),
            sketches: sketches.take(SKETCHES).map(Into::into).collect(),
            buttons,
            gestures,
            pacer: Pacer::new(simulation.time(), 1.0),
            status: Status { playing: true, speed: 1.0, ..Status::default() },
            samples: Vec::new(),
            next_sample: simulation.time(),
            last_gesture: simulation.time(),
            simulation,
            feed: remote.feed.clone(),
            requests,
        };
        Ok((player, remote))
    }

    /// Plays until it is interrupted, and gives the cause if the run had failed by then.
    /// A failure does not end it, so that the page can show the cause and reset.
    pub(crate) fn run(mut self, interrupted: &AtomicBool, complain: impl Fn(&str)) -> Option<String> {
        let mut request = None;
        while !interrupted.load(Ordering::Relaxed) {
            if let Err(cause) = self.turn(request) {
                complain(&cause);
                self.status.failure = Some(cause);
            }
            self.publish();
            request = self.requests.recv_timeout(if self.status.behind { Duration::ZERO } else { NAP }).ok();
        }
        self.status.failure
    }

    fn turn(&mut self, first: Option<(Instant, Request)>) -> Result<(), String> {
        let requests: Vec<_> = first.into_iter().chain(self.requests.try_iter().take(1024)).collect();
        for (arrival, request) in requests {
            match request {
                Request::Reset => self.reset()?,
                request => self.obey(request, arrival).map_err(|error| error.to_string())?,
            }
        }
        self.keep_up().map_err(|error| error.to_string())
    }

    fn reset(&mut self) -> Result<(), String> {
        self.simulation = (self.make)()?;
        self.samples.clear();
        self.status.warning = None;
        self.last_gesture = self.simulation.time();
        (self.status.run, self.status.failure, self.next_sample) = (self.status.run + 1, None, self.simulation.time());
        self.pacer = Pacer::new(self.simulation.time(), self.rate());
        let slider = self
            .gestures
            .map(|handle| self.simulation.send(handle, self.next_sample, Gesture::Slide(self.status.slider)));
        slider.transpose().and_then(|_| self.simulation.settle()).map_err(|error| error.to_string())
    }

    fn obey(&mut self, request: Request, arrival: Instant) -> Result<(), Error> {
        match request {
            Request::Play => self.status.playing = true,
            Request::Pause => self.status.playing = false,
            Request::Speed(speed) if SPEEDS.contains(&speed) => self.status.speed = speed,
            Request::Step if self.can_go_on() => {
                self.simulation.cycle()?;
                (self.status.playing, self.next_sample) = (false, self.simulation.time());
                self.pacer = Pacer::new(self.simulation.time(), 0.0);
                self.sample()?;
            }
            Request::Gesture(gesture) if self.can_go_on() && gesture.fault().is_none() => {
                let Some(handle) = self.gestures else { return Ok(()) };
                // The simulation runs just behind the clock, so a gesture falls at its true place in a cycle to come.
                // The pacer may have been set back, but gestures must keep their order.
                self.last_gesture = self.pacer.due(arrival).max(self.simulation.time()).max(self.last_gesture);
                self.simulation.send(handle, self.last_gesture, gesture)?;
                if let Gesture::Slide(level) = gesture {
                    self.status.slider = level;
                }
                // These show nothing while time stands still.
                if self.status.playing
                    || !matches!(gesture, Gesture::Grab { .. } | Gesture::Pull { .. } | Gesture::Slide(_))
                {
                    return Ok(());
                }
                self.status.playing = true;
            }
            Request::Press(place) if self.can_go_on() && place < self.buttons.len() => {
                let press = self.simulation.handle(&format!("{}.press", self.buttons[place]))?;
                return self.simulation.send(press, self.pacer.due(arrival).max(self.simulation.time()), true);
            }
            _ => {}
        }
        self.pacer.set_rate(self.rate());
        Ok(())
    }

    /// Runs the cycles that are due. What cannot be caught up with is given up, not owed.
    fn keep_up(&mut self) -> Result<(), Error> {
        let began = Instant::now();
        self.status.behind = false;
        if self.status.failure.is_none() {
            self.sample()?;
        }
        while self.can_go_on() && self.simulation.clock().cycle_end(self.simulation.time()) <= self.pacer.due(began) {
            if began.elapsed() > SPRINT {
                (self.status.behind, self.pacer) = (true, Pacer::new(self.simulation.time(), self.rate()));
                break;
            }
            self.simulation.cycle()?;
            self.sample()?;
        }
        Ok(())
    }

    fn sample(&mut self) -> Result<(), Error> {
        let time = self.simulation.time();
        if time < self.next_sample {
            return Ok(());
        }
        let next = time.after(self.status.speed / SAMPLE_RATE);
        let stop = self.simulation.clock().stop().filter(|&stop| stop > time);
        self.next_sample = stop.map_or(next, |stop| stop.min(next));
        let mut values = Vec::new();
        self.columns.read(&mut self.simulation, |cell| match cell {
            _ if values.len() == PLOTTED => {}
            Cell::Real(real) => values.push(Some(real)),
            Cell::Whole(whole) => values.push(Some(whole as f64)),
            Cell::Text(_) => values.push(None),
        })?;
        self.samples.push(Sample { time: time.as_secs_f64(), values, tip: self.frame().map(|frame| frame.figure[1]) });
        Ok(())
    }

    fn publish(&mut self) {
        let frame = self.frame();
        (self.status.figure, self.status.ghosts) =
            (frame.map(|frame| frame.figure), frame.map(|frame| frame.ghosts).unwrap_or_default());
        (self.status.time, self.status.finished) =
            (self.simulation.time().as_secs_f64(), self.simulation.is_finished());
        let sketches = self.sketches.iter().filter_map(|name| self.simulation.agent::<Sketch>(name).ok());
        self.status.pictures = sketches.map(|sketch| spam_agents::picture::Draw::draw(sketch)).collect();
        self.status.lit =
            self.buttons.iter().map(|name| self.simulation.agent(name).is_ok_and(Button::is_lit)).collect();
        for warning in self.simulation.warnings() {
            warn(&warning);
            self.status.warning = Some(warning);
        }
        lock(&self.feed).publish(self.status.clone(), self.samples.drain(..));
    }

    fn frame(&self) -> Option<spam_agents::Frame> {
        self.simulation.agent::<PendulumDisplay>(self.display.as_ref()?).ok()?.frame().copied()
    }

    fn can_go_on(&self) -> bool {
        self.status.failure.is_none() && !self.simulation.is_finished()
    }

    fn rate(&self) -> f64 {
        if self.status.playing { self.status.speed } else { 0.0 }
    }
}
