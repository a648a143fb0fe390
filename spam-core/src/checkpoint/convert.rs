//! Between the state of a run and the newest format. What is read is checked, so that the evaluator can take it without a panic.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::{Image, format1, format2};
use crate::course::{Event, Order, Queue, Track};
use crate::execute::Progress;
use crate::node::{Memory, Past};
use crate::plan::{ActuatorId, AgentPlan, NodePlan, Plan, StewardPlan};
use crate::program::Subset;
use crate::steward::{Claim, Extra, Outsider, Sample, Sizing, StewardState};
use crate::time::{Interval, Time};
use crate::value::{Type, Value};

pub(super) fn store(whole: &Subset, image: Image<Vec<u8>>, is_forecast: bool, note: &[u8]) -> format2::Image {
    let numbers: HashMap<_, _> =
        whole.plan().stored_nodes().zip(0..).filter(|&(id, _)| whole.plan().nodes[id].has_memory()).collect();
    let memories = whole
        .scope()
        .memories
        .iter()
        .zip(image.memories)
        .filter_map(|(id, memory)| Some((numbers[id], store_memory(memory)?)));
    let extra = |(number, state): (usize, &StewardState)| {
        let Extra { peak, waiting_events, events_since_row, .. } = &*state.extra;
        let is_blank = *peak == 0.0 && waiting_events.is_empty() && *events_since_row == 0;
        (!is_blank).then(|| {
            (
                number,
                format2::Extra {
                    peak: *peak,
                    waiting_events: store_events(waiting_events),
                    events_since_row: *events_since_row,
                },
            )
        })
    };
    let progress = |it: &Progress| format1::Progress {
        reached: it.reached.ticks(),
        tracks: it.tracks.iter().map(store_track).collect(),
        ends_run: it.ends_run.as_deref().map(|time| time.ticks()),
    };
    format2::Image {
        is_forecast: Some(is_forecast),
        note: note.into(),
        time: image.time.ticks(),
        ended: image.ended,
        progress: image.progress.iter().map(progress).collect(),
        agents: image.agents,
        stewards: image.stewards.iter().map(store_steward).collect(),
        extras: image.stewards.iter().enumerate().filter_map(extra).collect(),
        memories: memories.collect(),
    }
}

fn store_events(events: &Queue) -> Vec<format1::Event> {
    events.iter().map(|event| format1::Event { time: event.time.ticks(), value: event.value.clone() }).collect()
}

fn store_track(track: &Track) -> format1::Track {
    let (mut pieces, mut samples) = (Vec::new(), Vec::new());
    for (interval, own) in track.pieces() {
        let (start, end, first_sample) = (interval.start().ticks(), interval.end().ticks(), samples.len());
        samples.extend_from_slice(own);
        pieces.push(format1::Piece { start, end, first_sample, end_sample: samples.len() });
    }
    let marks = track.marks().iter().map(|(time, order)| (time.ticks(), order.0)).collect();
    format1::Track { latest: track.latest.clone(), pieces, marks, samples, events: store_events(track.events()) }
}

fn store_claim(claim: &Claim) -> format1::Claim {
    let &Claim { weight, priority, opened, outside, overrides, .. } = claim;
    format1::Claim {
        writer: claim.writer.to_string(),
        value: claim.value.clone(),
        weight,
        priority,
        opened: opened.ticks(),
        outside,
        overrides,
    }
}

fn store_steward(state: &StewardState) -> format1::Steward {
    let (extra, Sizing { size, suggested, tiny, reached }) = (&*state.extra, state.extra.sizing);
    let outsider = |outsider: &Outsider| match outsider {
        Outsider::Application => format1::Outsider::Application,
        Outsider::Host(name) => format1::Outsider::Host(name.to_string()),
        Outsider::Override => format1::Outsider::Override,
    };
    format1::Steward {
        committed: state.committed.get().cloned(),
        written: state.written,
        mark: state.mark.0,
        outside: extra.outside.iter().map(|(who, claim)| (outsider(who), store_claim(claim))).collect(),
        forwarded: extra.forwarded.iter().map(store_claim).collect(),
        claims: extra.claims.iter().map(store_claim).collect(),
        claimed_at: extra.claimed_at.ticks(),
        previous: extra.previous.clone(),
        history: extra
            .history
            .iter()
            .map(|it| format1::Event { time: it.time.ticks(), value: it.value.clone() })
            .collect(),
        sizing: format1::Sizing { size, suggested, tiny, reached: reached.map(Time::ticks) },
    }
}

fn store_memory(memory: Memory) -> Option<format1::Memory> {
    Some(match memory {
        Memory::Nothing => return None,
        Memory::LastWrite(value) => format1::Memory::LastWrite(value),
        Memory::PieceEnd(time) => format1::Memory::PieceEnd(time.ticks()),
        Memory::Past(past) => format1::Memory::Past(Box::new((past.held.clone(), store_track(&past.track)))),
        Memory::Triggered(time) => format1::Memory::Triggered(time.ticks()),
    })
}

/// `None` if it does not fit the graph.
pub(super) fn restore(whole: &Subset, stored: format2::Image) -> Option<Image<Vec<u8>>> {
    let (plan, time) = (whole.plan(), Time::from_ticks(stored.time)?);
    let counts_fit = [stored.agents.len(), stored.progress.len()] == [plan.agents.len(); 2]
        && stored.stewards.len() == plan.stewards.len();
    (counts_fit && time >= plan.clock.start()).then_some(())?;
    let progress = plan.agents.iter().zip(stored.progress).map(|(agent, it)| restore_progress(plan, agent, it, time));
    let mut stewards: Vec<_> =
        plan.stewards.iter().zip(stored.stewards).map(|(plan, it)| restore_steward(plan, it)).collect::<Option<_>>()?;
    for (number, extra) in stored.extras {
        let own = &mut *stewards.get_mut(number)?.extra;
        own.waiting_events = restore_events(extra.waiting_events, Some(plan.stewards[number].actuator.ty()))?;
        (own.peak, own.events_since_row) = (extra.peak, u32::try_from(extra.events_since_row).ok()?.into());
    }
    let nodes: Vec<_> = plan.stored_nodes().collect();
    let mut memories: HashMap<_, _> =
        stored.memories.into_iter().map(|(number, it)| Some((*nodes.get(number)?, it))).collect::<Option<_>>()?;
    let memories = whole.scope().memories.iter().map(|id| restore_memory(&plan.nodes[*id], memories.remove(id)));
    Some(Image {
        systems: vec![None; plan.systems.len()],
        time,
        ended: stored.ended,
        agents: stored.agents,
        progress: progress.collect::<Option<_>>()?,
        stewards,
        memories: memories.collect::<Option<_>>()?,
    })
}

fn restore_progress(plan: &Plan, agent: &AgentPlan, stored: format1::Progress, time: Time) -> Option<Progress> {
    let reached = Time::from_ticks(stored.reached).filter(|&reached| reached >= time || !agent.advances())?;
    (stored.tracks.len() == agent.layout.count).then_some(())?;
    let restore = |(mut track, id): (format1::Track, ActuatorId)| {
        let actuator = &plan.stewards[id].actuator;
        // An output that was derived when this was saved has a blank track.
        if !actuator.follows().is_empty() && track.latest == Value::default() && !track.latest.is(actuator.ty()) {
            track.latest = actuator.initial.clone();
        }
        restore_track(track, actuator.has_field().then(|| actuator.ty()))
    };
    let tracks = stored.tracks.into_iter().zip(agent.actuators()).map(restore).collect::<Option<_>>()?;
    let ends_run = optional_time(stored.ends_run)?.map(Box::new);
    Some(Progress { reached, tracks, ends_run, reloads_inputs: true, ..Progress::default() })
}

fn optional_time(ticks: Option<format1::Ticks>) -> Option<Option<Time>> {
    ticks.map_or(Some(None), |ticks| Time::from_ticks(ticks).map(Some))
}

/// Checks a value's type. With no type any value passes, since nothing will read it.
fn typed(value: Value, ty: Option<&Type>) -> Option<Value> {
    ty.is_none_or(|ty| value.is(ty)).then_some(value)
}

fn restore_events(events: Vec<format1::Event>, ty: Option<&Type>) -> Option<Queue> {
    events
        .into_iter()
        .map(|event| Some(Event { time: Time::from_ticks(event.time)?, value: typed(event.value, ty)? }))
        .collect()
}

fn restore_track(stored: format1::Track, ty: Option<&Type>) -> Option<Track> {
    let mut track = Track::new(typed(stored.latest, ty)?);
    for piece in stored.pieces {
        let samples =
            stored.samples.get(piece.first_sample..piece.end_sample).filter(|it| matches!(it.len(), 1 | 2 | 8))?;
        let samples: Vec<_> = samples.iter().map(|sample| typed(sample.clone(), ty)).collect::<Option<_>>()?;
        track
            .trace(
                Interval::new(Time::from_ticks(piece.start)?, Time::from_ticks(piece.end)?),
                samples.into_iter().map(Ok),
            )
            .ok()?;
    }
    for (time, order) in stored.marks {
        track.mark(Time::from_ticks(time)?, Order(order));
    }
    if !stored.events.is_empty() {
        *track.events_mut() = restore_events(stored.events, ty)?;
    }
    Some(track)
}

fn restore_steward(plan: &StewardPlan, stored: format1::Steward) -> Option<StewardState> {
    let ty = (!plan.actuator.carries_events()).then(|| plan.actuator.ty());
    let value = |value: Option<Value>| value.map_or(Some(None), |value| typed(value, ty).map(Some));
    let claim = |format1::Claim { writer, value, weight, priority, opened, outside, overrides }| {
        Some(Claim {
            writer: writer.into(),
            value: typed(value, ty)?,
            weight,
            priority,
            opened: Time::from_ticks(opened)?,
            outside,
            overrides,
        })
    };
    let outsider = |outsider| match outsider {
        format1::Outsider::Application => Outsider::Application,
        format1::Outsider::Host(name) => Outsider::Host(name.into()),
        format1::Outsider::Override => Outsider::Override,
    };
    (stored.claims.is_empty() || plan.settings.resolve.is_some()).then_some(())?;
    let format1::Sizing { size, suggested, tiny, reached } = stored.sizing;
    let extra = Extra {
        outside: stored
            .outside
            .into_iter()
            .map(|(who, it)| Some((outsider(who), claim(it)?)))
            .collect::<Option<_>>()?,
        forwarded: stored.forwarded.into_iter().map(claim).collect::<Option<_>>()?,
        claims: stored.claims.into_iter().map(claim).collect::<Option<_>>()?,
        claimed_at: Time::from_ticks(stored.claimed_at)?,
        previous: value(stored.previous)?,
        history: stored
            .history
            .into_iter()
            .map(|it| Some(Sample::new(Time::from_ticks(it.time)?, typed(it.value, ty)?)))
            .collect::<Option<_>>()?,
        sizing: Sizing { size, suggested, tiny, reached: optional_time(reached)? },
        ..Extra::default()
    };
    let committed = value(stored.committed)?.map_or_else(OnceLock::new, OnceLock::from);
    let mut state =
        StewardState { committed, written: stored.written, mark: Order(stored.mark), extra: Default::default() };
    let is_blank = extra.outside.is_empty()
        && extra.forwarded.is_empty()
        && extra.claims.is_empty()
        && extra.previous.is_none()
        && extra.history.is_empty()
        && reached.is_none();
    if !is_blank {
        *state.extra = extra;
    }
    Some(state)
}

fn restore_memory(node: &NodePlan, stored: Option<format1::Memory>) -> Option<Memory> {
    Some(match (stored.unwrap_or(format1::Memory::Nothing), node.recall()) {
        (format1::Memory::Past(past), Some(_)) => {
            let (held, track) = *past;
            Memory::Past(Box::new(Past {
                held: typed(held, Some(&node.ty))?,
                track: restore_track(track, Some(&node.ty))?,
            }))
        }
        (format1::Memory::Past(_), None) | (_, Some(_)) => return None,
        (format1::Memory::Nothing, _) => Memory::Nothing,
        (format1::Memory::LastWrite(value), _) => Memory::LastWrite(typed(value, Some(&node.ty))?),
        (format1::Memory::PieceEnd(time), _) => Memory::PieceEnd(Time::from_ticks(time)?),
        (format1::Memory::Triggered(time), _) => Memory::Triggered(Time::from_ticks(time)?),
    })
}
