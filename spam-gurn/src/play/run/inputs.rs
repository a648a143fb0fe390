//! A person's inputs to a run, and forgetting those that lay ahead.

use std::time::{Duration, Instant};

use spam_core::Time;

use super::Run;
use crate::inputs::Input;

/// An input waits no longer for a run that is catching up.
const PATIENCE: Duration = Duration::from_millis(500);

impl Run {
    /// Makes a person's input now, and gives the later inputs that it has discarded. If it fails, the run is as it was.
    pub(in crate::play) fn input(&mut self, input: Input) -> Result<Vec<(Time, Input)>, String> {
        self.come_to_present()?;
        self.simulation.settle().map_err(|_| "the run has failed")?;
        self.questions.withdraw();
        (self.version, self.needs_redraw) = (self.version + 1, true);
        self.questions.allow_abort(self.history.is_some() && self.time() > self.simulation.clock().start());
        let outcome = input.apply(&mut self.simulation);
        self.questions.allow_abort(false);
        match outcome {
            Err(_) if self.questions.take_aborted() => self.ask_before(input),
            Err(error) => {
                if self.simulation.settle().is_err() {
                    self.failure = self.history.is_none().then(|| error.to_string()).or(self.failure.take());
                    self.return_to(self.time());
                }
                Err(error.to_string())
            }
            Ok(()) => {
                let undone = self.cut()?;
                self.script.push(self.time(), input);
                self.recordings.amend(&mut self.simulation);
                Ok(undone)
            }
        }
    }

    /// Forgets what lies ahead, and gives the inputs that were still to come.
    pub(in crate::play) fn cut(&mut self) -> Result<Vec<(Time, Input)>, String> {
        self.come_to_present()?;
        let now = self.time();
        if self.script.has_more() || (self.frontier > now && self.answers().iter().any(|answer| answer.to.cycle > now))
        {
            self.forgotten.push(self.take());
        }
        if self.frontier > now || self.script.has_more() {
            self.history.iter_mut().for_each(|history| history.cut(now));
            self.recordings.cut(&mut self.simulation);
            self.questions.cut(now);
            (self.frontier, self.reached_before, self.version) = (now, now, self.version + 1);
            self.end.take_if(|end| *end > now);
        }
        self.failure.take_if(|_| self.simulation.settle().is_ok());
        Ok(self.script.cut())
    }

    /// For an input that leads to a question at this very instant. As at any question, the run waits at the start of the cycle before.
    fn ask_before(&mut self, input: Input) -> Result<Vec<(Time, Input)>, String> {
        let (now, clock) = (self.time(), self.simulation.clock());
        self.return_to(now);
        let undone = self.cut()?;
        self.script.push(now, input);
        self.frontier = clock.cycle_start(clock.cycle_at(now - Time::TICK).unwrap_or(0));
        self.questions.withdraw();
        self.return_to(self.frontier);
        self.advance(now, None);
        self.advance(-Time::FOREVER, None);
        Ok(undone)
    }

    fn come_to_present(&mut self) -> Result<(), String> {
        let deadline = self.goal.map(|_| Instant::now() + PATIENCE);
        self.advance(-Time::FOREVER, deadline)
            .then_some(())
            .ok_or_else(|| "the run is still catching up; Pause stops that".into())
    }
}
