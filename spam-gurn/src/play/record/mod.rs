//! Recording what pages look at, cycle by cycle. Nothing here changes a run.

mod probe;
mod series;

use spam_core::{Recorder, Simulation, Time};

use probe::Probe;
pub(super) use probe::{RecordedData, Subject, WRITERS};
pub(super) use series::{Sample, Series, thin};

/// With more series than this, those that nobody has looked at for the longest are dropped.
const MOST_SERIES: usize = 96;

/// So many of the scene's recorded actuators are plotted at first.
const FIRST: usize = 8;

#[derive(Default)]
pub(super) struct Recordings {
    /// The recording that was wanted most recently comes last.
    recordings: Vec<Recording>,
    /// Gives the recorded actuators' values inside a cycle, if the clock has a grid for rows.
    rows: Option<Recorder>,
}

struct Recording {
    subject: Subject,
    data: RecordedData,
    /// The first and the last instant that are recorded.
    extent: Option<(Time, Time)>,
    /// Attached only while the simulation is at the last recorded instant.
    probe: Option<Probe>,
}

impl Recordings {
    pub(super) fn first_plots(simulation: &Simulation) -> Vec<String> {
        let described = simulation.recorded().filter_map(|handle| simulation.describe(handle).ok());
        let plottable =
            described.filter(|(_, actuator)| actuator.carries_events() || RecordedData::can_hold(actuator.ty()));
        plottable.take(FIRST).map(|(name, _)| name.into()).collect()
    }

    /// Starts on the first plots, whether a page is there or not.
    pub(super) fn begin(&mut self, simulation: &mut Simulation) {
        self.rows = simulation.clock().record_every().map(|_| Recorder::new(simulation));
        self.want(Self::first_plots(simulation).into_iter().map(Subject::Value).collect());
        self.restart(simulation, simulation.time());
    }

    /// Sets the subjects that any page looks at. A new recording waits for a [`restart`](Self::restart).
    pub(super) fn want(&mut self, subjects: Vec<Subject>) {
        for subject in &subjects {
            let known =
                self.recordings.iter().position(|it| it.subject == *subject).map(|it| self.recordings.remove(it));
            let new =
                || Recording { subject: subject.clone(), data: RecordedData::default(), extent: None, probe: None };
            self.recordings.push(known.unwrap_or_else(new));
        }
        let size = |recordings: &[Recording]| recordings.iter().map(|it| it.data.series.len().max(1)).sum::<usize>();
        while size(&self.recordings) > MOST_SERIES && !subjects.contains(&self.recordings[0].subject) {
            self.recordings.remove(0);
        }
    }

    pub(super) fn data(&self, subject: &Subject) -> Option<&RecordedData> {
        self.recordings.iter().rev().find(|it| it.subject == *subject).map(|it| &it.data)
    }

    /// Whether some recording does not have this instant.
    pub(super) fn lacks(&self, time: Time) -> bool {
        self.recordings.iter().any(|recording| !recording.has(time))
    }

    /// The recordings that lack the instant `wanted` begin again at the present instant.
    pub(super) fn restart(&mut self, simulation: &mut Simulation, wanted: Time) {
        let now = simulation.time();
        for recording in self.recordings.iter_mut().filter(|recording| !recording.has(wanted)) {
            (recording.data, recording.extent) = (RecordedData::default(), Some((now, now)));
            recording.probe = Some(Probe::new(&recording.subject, simulation));
            recording.amend(simulation);
        }
    }

    /// Called after a restore, when the probes are no longer at the end of their recordings.
    pub(super) fn detach_probes(&mut self) {
        self.recordings.iter_mut().for_each(|recording| recording.probe = None);
    }

    /// Records the instant that the simulation has come to, unless it is recorded already.
    pub(super) fn sample(&mut self, simulation: &mut Simulation) {
        let (now, seconds) = (simulation.time(), simulation.time().as_secs_f64());
        let rows = self.rows.as_mut().and_then(|recorder| recorder.rows(simulation).ok());
        for row in rows.into_iter().flatten().filter(|row| row.time() < now) {
            let behind = self.recordings.iter_mut().filter(|it| it.extent.is_some_and(|(_, last)| last < row.time()));
            behind.filter_map(|it| it.probe.as_mut()).for_each(|probe| probe.note_row(row));
        }
        for Recording { subject, data, extent, probe } in &mut self.recordings {
            match (extent, &mut *probe) {
                (Some((_, last)), Some(probe)) if *last < now => {
                    probe.take(simulation, seconds, data);
                    *last = now;
                }
                (Some((_, last)), None) if *last == now => *probe = Some(Probe::new(subject, simulation)),
                _ => {}
            }
        }
    }

    /// Records the present instant again, after an input has changed it.
    pub(super) fn amend(&mut self, simulation: &mut Simulation) {
        self.recordings.iter_mut().for_each(|recording| recording.amend(simulation));
    }

    /// Forgets what lies ahead.
    pub(super) fn cut(&mut self, simulation: &mut Simulation) {
        let (now, seconds) = (simulation.time(), simulation.time().as_secs_f64());
        for Recording { data, extent, .. } in &mut self.recordings {
            *extent = extent.filter(|&(first, _)| first <= now).map(|(first, last)| (first, last.min(now)));
            data.series.iter_mut().for_each(|series| series.cut(seconds));
            data.notes.retain(|&(time, _)| time <= seconds);
        }
        self.sample(simulation);
    }
}

impl Recording {
    fn has(&self, time: Time) -> bool {
        self.extent.is_some_and(|(first, last)| first <= time && time <= last)
    }

    fn amend(&mut self, simulation: &mut Simulation) {
        if let Some(probe) = &mut self.probe {
            probe.amend(simulation, simulation.time().as_secs_f64(), &mut self.data);
        }
    }
}
