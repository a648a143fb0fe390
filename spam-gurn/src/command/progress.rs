//! How far `spam run` has come.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use spam_core::{Interval, Simulation, Time};

use crate::terminal::warn;

/// How often rows are flushed and progress is shown.
pub(super) const REFRESH_PERIOD: Duration = Duration::from_millis(250);

/// A bar on standard error, which hides itself unless that is a terminal.
pub(super) struct Progress {
    bar: ProgressBar,
    /// Where the run began, or resumed.
    from: Time,
}

impl Progress {
    const STEPS: u64 = 10_000;

    pub(super) fn new(simulation: &Simulation, wanted: bool) -> Self {
        let template = match simulation.clock().stop() {
            Some(_) => "{spinner} {bar:40} {percent:>3}%  {msg}, {eta} left",
            None => "{spinner} {msg}, until Ctrl-C",
        };
        let target = if wanted { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let progress = Self {
            bar: ProgressBar::with_draw_target(Some(Self::STEPS), target).with_style(style),
            from: simulation.time(),
        };
        if !progress.bar.is_hidden() {
            // So that the spinner moves during one long cycle too.
            progress.show(simulation);
            progress.bar.enable_steady_tick(REFRESH_PERIOD);
        }
        progress
    }

    pub(super) fn show(&self, simulation: &Simulation) {
        let (clock, time) = (simulation.clock(), simulation.time());
        let done = clock.stop().map_or(0.0, |stop| Interval::new(self.from, stop).fraction(time));
        self.bar.set_position((done * Self::STEPS as f64) as u64);
        self.bar.set_message(format!("at {:.3} s", time.as_secs_f64()));
    }

    /// Has a solver that crawls say so at once.
    pub(super) fn warn_of_crawls(&self, simulation: &mut Simulation) {
        let bar = self.bar.clone();
        simulation.on_crawl(move |warning| bar.suspend(|| warn(&warning.to_string())));
    }

    /// Prints a warning above the bar.
    pub(super) fn warn(&self, text: &str) {
        self.bar.suspend(|| warn(text));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
