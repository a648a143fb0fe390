//! Recording what pages look at, cycle by cycle. Nothing here changes a run.
//!
//! A recording grows whenever the simulation goes on from where it ends, for the first time or again. One that is wanted late has a
//! gap before it, through which the run goes again in the background.

mod course;
mod data;
mod probe;
mod series;

use std::collections::HashMap;

use spam_core::{Interval, Recorder, Simulation, Time};

pub(super) use course::COMPONENTS;
pub(super) use data::RecordedData;
use probe::{CycleRows, Probe};
pub(super) use probe::{Subject, WRITERS};
pub(super) use series::{Sample, Series, thin};

/// With more series than this, those that nobody has looked at for the longest are dropped.
const MOST_SERIES: usize = 96;

/// So many of the scene's recorded actuators are plotted at first.
const FIRST: usize = 8;

#[derive(Default)]
pub(super) struct Recordings {
    /// The recording that was wanted most recently comes last.
    recordings: Vec<Recording>,
    /// Gives the rows inside a cycle, if the clock has a grid for them.
    recorder: Option<Recorder>,
    rows: CycleRows,
}

pub(super) struct Recording {
    subject: Subject,
    main: Stretch,
    /// From the start of the run to where `main` begins. The two are joined when it gets there.
    earlier: Option<Stretch>,
}

/// A part of a recording with no gap.
struct Stretch {
    data: RecordedData,
    /// It begins at the first of these instants, and needs no cycle after the second.
    wanted: (Time, Time),
    /// The last instant that is recorded, once it has begun.
    last: Option<Time>,
    /// Attached only while the simulation is at that instant.
    probe: Option<Probe>,
}

impl Recordings {
    pub(super) fn first_plots(simulation: &Simulation) -> Vec<String> {
        let described = simulation.recorded().filter_map(|handle| simulation.describe(handle).ok());
        let plottable =
            described.filter(|(_, actuator)| actuator.carries_events() || RecordedData::can_hold(actuator.ty()));
        plottable.take(FIRST).map(|(name, _)| name.into()).collect()
    }

    /// What a plot needs. A run that cannot be gone through again keeps its rows as they come, for an export.
    pub(super) fn for_plot(actuator: &str, can_rewind: bool) -> impl Iterator<Item = Subject> + use<> {
        let rows = (!can_rewind).then(|| Subject::Rows(actuator.into(), Interval::ALWAYS));
        [Subject::Course(actuator.into(), Interval::ALWAYS)].into_iter().chain(rows)
    }

    /// Starts on the first plots, whether a page is there or not.
    pub(super) fn begin(&mut self, simulation: &mut Simulation, can_rewind: bool) {
        self.recorder = simulation.clock().record_every().map(|_| Recorder::new(simulation));
        let subjects: Vec<_> =
            Self::first_plots(simulation).iter().flat_map(|it| Self::for_plot(it, can_rewind)).collect();
        self.want(&subjects, simulation, can_rewind);
    }

    /// Sets the subjects that any page looks at.
    pub(super) fn want(&mut self, subjects: &[Subject], simulation: &mut Simulation, can_rewind: bool) {
        let count = self.recordings.len();
        self.recordings.retain(|it| it.subject.window() == Interval::ALWAYS || subjects.contains(&it.subject));
        let mut has_changed = self.recordings.len() < count;
        for subject in subjects {
            let known =
                self.recordings.iter().position(|it| it.subject == *subject).map(|it| self.recordings.remove(it));
            has_changed |= known.is_none();
            self.recordings.push(known.unwrap_or_else(|| Recording::new(subject.clone(), simulation, can_rewind)));
        }
        let size =
            |recordings: &[Recording]| recordings.iter().map(|it| it.main.data.series.len().max(1)).sum::<usize>();
        while has_changed && size(&self.recordings) > MOST_SERIES && !subjects.contains(&self.recordings[0].subject) {
            self.recordings.remove(0);
        }
        if has_changed {
            self.sample(simulation, false);
            self.watch_courses(simulation);
        }
    }

    pub(super) fn get(&self, subject: &Subject) -> Option<&Recording> {
        self.recordings.iter().rev().find(|it| it.subject == *subject)
    }

    /// By actuator, a copy of what is known of the whole run.
    pub(super) fn courses(&self) -> HashMap<String, Vec<Series>> {
        let whole = self.recordings.iter().filter_map(|it| match &it.subject {
            Subject::Course(name, Interval::ALWAYS) => Some((name.clone(), it.main.data.series.clone())),
            _ => None,
        });
        whole.collect()
    }

    /// The instants between which the run is to be gone through next. The shortest window comes first, since a person waits for it.
    pub(super) fn gap(&self, frontier: Time) -> Option<(Time, Time)> {
        let stretches =
            self.recordings.iter().flat_map(|it| it.stretches().map(|stretch| (it.subject.window(), stretch)));
        let gaps =
            stretches.filter_map(|(window, stretch)| Some((window.end() - window.start(), stretch.gap(frontier)?)));
        gaps.min().map(|(_, gap)| gap)
    }

    /// Leaves a gap as it is, since the run fails on the way through it.
    pub(super) fn give_up(&mut self, gap: (Time, Time), frontier: Time) {
        for recording in &mut self.recordings {
            let is_stuck =
                |stretch: &Stretch| stretch.gap(frontier).is_some_and(|(from, _)| from < gap.1 || from == gap.0);
            recording.earlier.take_if(|earlier| is_stuck(earlier));
            if is_stuck(&recording.main) {
                recording.main.wanted.1 = -Time::FOREVER;
            }
        }
    }

    /// Called after a restore, when the probes are no longer at the end of their recordings.
    pub(super) fn detach_probes(&mut self, simulation: &mut Simulation) {
        self.stretches_mut().for_each(|(_, stretch)| stretch.probe = None);
        self.watch_courses(simulation);
    }

    /// Records the instant that the simulation has come to, unless it is recorded already. The run's last instant always has a row.
    pub(super) fn sample(&mut self, simulation: &mut Simulation, is_last: bool) {
        self.read_rows(simulation, is_last);
        let (now, rows, mut has_changed) = (simulation.time(), std::mem::take(&mut self.rows), false);
        for (subject, Stretch { data, wanted, last, probe }) in self.stretches_mut() {
            match (*last, &mut *probe) {
                (Some(before), Some(probe)) if before < now && before < wanted.1 => {
                    probe.take(simulation, &rows, data);
                    *last = Some(now);
                }
                (Some(before), Some(_)) if before < now => (*probe, has_changed) = (None, true),
                (_, None) if last.unwrap_or(wanted.0) == now => {
                    let attached = probe.insert(Probe::new(subject, simulation));
                    if last.replace(now).is_none() {
                        attached.amend(simulation, &rows, data);
                    }
                    has_changed = true;
                }
                _ => {}
            }
        }
        self.rows = rows;
        self.recordings.iter_mut().for_each(Recording::join);
        if has_changed {
            self.watch_courses(simulation);
        }
    }

    /// Records the present instant again, after an input has changed it.
    pub(super) fn amend(&mut self, simulation: &mut Simulation) {
        self.read_rows(simulation, self.rows.last().is_some_and(|row| row.0 == simulation.time()));
        let rows = std::mem::take(&mut self.rows);
        for (_, Stretch { data, probe, .. }) in self.stretches_mut() {
            probe.iter().for_each(|probe| probe.amend(simulation, &rows, data));
        }
        self.rows = rows;
    }

    /// Forgets what lies ahead. Only a run that can rewind has any.
    pub(super) fn cut(&mut self, simulation: &mut Simulation) {
        let now = simulation.time();
        for recording in &mut self.recordings {
            if recording.main.wanted.0 > now {
                *recording = Recording::new(recording.subject.clone(), simulation, true);
            }
            recording.main.last = recording.main.last.map(|last| last.min(now));
            recording.main.data.cut(now.as_secs_f64());
        }
        self.sample(simulation, false);
    }

    fn read_rows(&mut self, simulation: &mut Simulation, is_last: bool) {
        self.rows.clear();
        let are_wanted = self.recordings.iter().any(|it| matches!(it.subject, Subject::Rows(..)));
        let copy = |row: spam_core::Row<'_>| (row.time(), row.values().to_vec());
        match &mut self.recorder {
            _ if !are_wanted => {}
            Some(recorder) if is_last => {
                self.rows.extend(recorder.last_rows(simulation).into_iter().flatten().map(copy))
            }
            Some(recorder) => self.rows.extend(recorder.rows(simulation).into_iter().flatten().map(copy)),
            None => self.rows.push((simulation.time(), Vec::new())),
        }
    }

    fn watch_courses(&self, simulation: &mut Simulation) {
        let probes = self.recordings.iter().flat_map(Recording::stretches).filter_map(|stretch| stretch.probe.as_ref());
        simulation.watch_courses(probes.filter_map(Probe::watched));
    }

    fn stretches_mut(&mut self) -> impl Iterator<Item = (&Subject, &mut Stretch)> {
        self.recordings.iter_mut().flat_map(|Recording { subject, main, earlier }| {
            earlier.iter_mut().chain([main]).map(|stretch| (&*subject, stretch))
        })
    }
}

impl Recording {
    fn new(subject: Subject, simulation: &Simulation, can_rewind: bool) -> Self {
        let (window, clock, now) = (subject.window(), simulation.clock(), simulation.time());
        let stretch = |wanted| Stretch { data: RecordedData::default(), wanted, last: None, probe: None };
        if window == Interval::ALWAYS {
            let earlier = (can_rewind && now > clock.start()).then(|| stretch((clock.start(), now)));
            return Self { subject, main: stretch((now, Time::FOREVER)), earlier };
        }
        // What a cycle has counted is known only to one who has gone through it.
        let first = clock.cycle_start(clock.cycle_at(window.start() - Time::TICK).unwrap_or(0));
        Self { subject, main: stretch((first, window.end())), earlier: None }
    }

    pub(super) fn data(&self) -> &RecordedData {
        &self.main.data
    }

    /// The seconds of the first and the last instant that its data have.
    pub(super) fn known(&self) -> Option<[f64; 2]> {
        Some([self.main.wanted.0, self.main.last?].map(Time::as_secs_f64))
    }

    /// Whether it has all that it can have of a run that has come to this `frontier`.
    pub(super) fn is_complete(&self, frontier: Time) -> bool {
        self.stretches().all(|stretch| stretch.gap(frontier).is_none())
    }

    fn stretches(&self) -> impl Iterator<Item = &Stretch> {
        self.earlier.iter().chain([&self.main])
    }

    fn join(&mut self) {
        if let Some(mut earlier) = self.earlier.take_if(|earlier| earlier.last >= Some(earlier.wanted.1)) {
            earlier.data.append(std::mem::take(&mut self.main.data));
            (self.main.data, self.main.wanted.0) = (earlier.data, earlier.wanted.0);
        }
    }
}

impl Stretch {
    fn gap(&self, frontier: Time) -> Option<(Time, Time)> {
        let (from, to) = (self.last.unwrap_or(self.wanted.0), self.wanted.1.min(frontier));
        (from < to || (from == to && self.last.is_none())).then_some((from, to))
    }
}
