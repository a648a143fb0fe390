//! The plotted actuators as CSV, with the rows that `spam run` writes.

use csv::ByteRecord;
use spam_core::{Column, Interval, Time};

use crate::cells::{self, push_real, push_text};
use crate::play::catalogue::find;
use crate::play::record::{COMPONENTS, Subject};
use crate::play::request::MOST_PLOTS;
use crate::play::run::Run;

const MOST_CELLS: f64 = 4e6;
const TOO_MANY: &str =
    "That is over four million cells. Zoom in, or save your inputs and give them to `spam run --replay`.";

pub(crate) struct Export {
    /// Each actuator, with its columns.
    plots: Vec<(String, Vec<Column>)>,
    window: Interval,
    /// A run that cannot rewind has the rows since each plot was opened. Any other is gone through again.
    recorded: Interval,
}

impl Export {
    /// The `ends` of the view are only as exact as a page's arithmetic.
    pub(crate) fn new(run: &Run, actuators: Vec<String>, ends: [f64; 2]) -> Result<Self, String> {
        let (clock, rounding) = (run.simulation.clock(), |end: f64| 1e-14 * end.abs());
        let [from, to] = [ends[0] - rounding(ends[0]), ends[1] + rounding(ends[1])].map(|end| Time::ZERO.after(end));
        let window = Interval::new(from.max(clock.start()), to.min(run.frontier));
        let columns = |name: String| {
            let described = run.simulation.describe(find(&run.simulation, &name)?).ok()?.1;
            Some((name.clone(), Column::all(&name, described).take(COMPONENTS).collect::<Vec<_>>()))
        };
        let plots: Vec<_> = actuators.into_iter().take(MOST_PLOTS).filter_map(columns).collect();
        let rows = window.seconds() / clock.record_every().unwrap_or(clock.step()).length().as_secs_f64();
        let width: usize = plots.iter().map(|(_, columns)| columns.len()).sum();
        let recorded = if run.history.is_some() { window } else { Interval::ALWAYS };
        (rows * (1 + width) as f64 <= MOST_CELLS)
            .then_some(Self { plots, window, recorded })
            .ok_or_else(|| TOO_MANY.into())
    }

    pub(crate) fn subjects(&self) -> impl Iterator<Item = Subject> {
        self.plots.iter().map(|(name, _)| Subject::Rows(name.clone(), self.recorded))
    }

    pub(crate) fn is_ready(&self, run: &Run) -> bool {
        !run.is_seeking()
            && self.subjects().all(|it| run.recordings.get(&it).is_none_or(|it| it.is_complete(run.frontier)))
    }

    /// What is not known has an empty cell.
    pub(crate) fn csv(&self, run: &Run) -> Result<String, String> {
        let all: Vec<_> = self.subjects().map(|it| run.recordings.get(&it).map(|it| &it.data().rows)).collect();
        let (from, to) = (self.window.start().as_secs_f64(), self.window.end().as_secs_f64());
        if all.iter().flatten().any(|rows| rows.is_full && rows.iter().last().is_some_and(|row| row[0] < to)) {
            return Err("The run has more rows than the page keeps. `spam run` writes them all.".into());
        }
        let in_view =
            all.iter().map(|rows| rows.iter().flat_map(|it| it.iter()).filter(|row| (from..=to).contains(&row[0])));
        let (mut rests, mut writer, mut row) =
            (in_view.map(Iterator::peekable).collect::<Vec<_>>(), cells::writer(Vec::new()), ByteRecord::new());
        let names = self.plots.iter().flat_map(|(_, columns)| columns).map(Column::name);
        ["time"].into_iter().chain(names).for_each(|name| push_text(&mut row, name));
        loop {
            writer.write_byte_record(&row).expect("the rows are of one length, and go to memory");
            let Some(time) = rests.iter_mut().filter_map(|rest| Some(rest.peek()?[0])).reduce(f64::min) else { break };
            row.clear();
            push_real(&mut row, time);
            for (rest, (_, columns)) in rests.iter_mut().zip(&self.plots) {
                let numbers = rest.next_if(|next| next[0] == time).unwrap_or_default();
                for index in 1..=columns.len() {
                    match numbers.get(index) {
                        Some(&number) => push_real(&mut row, number),
                        None => row.push_field(b""),
                    }
                }
            }
        }
        Ok(String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into())
    }
}
