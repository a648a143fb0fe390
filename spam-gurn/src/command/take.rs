//! Running a scene for the motion of its skeletons.

use std::path::Path;

use spam_agents::character::{Rig, Take};
use spam_agents::{Nested, RigidBodies, Skeleton, Timewarp};
use spam_core::{Recorder, Simulation, Time, Value};

use super::Failure;
use super::endings::has_ending;
use crate::inputs::{InputLog, Script};
use crate::report::Report;
use crate::scene::Built;
use crate::terminal::warn;
use crate::{Registry, shared_time};

/// The bytes of the file `out`, with a frame for each row of the run. The `simulation` has not run yet.
pub(super) fn record(
    built: &Built,
    simulation: &Simulation,
    log: Option<InputLog>,
    registry: &Registry,
    out: &Path,
) -> Result<Vec<u8>, Failure> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Failure::from(Report::plain(format_args!("cannot write {}: {cause}", out.display()), None))
    };
    let (skeletons, clock) = (skeletons(simulation), simulation.clock());
    let end = log.as_ref().map_or(Time::FOREVER, |log| log.end).min(clock.stop().unwrap_or(Time::FOREVER));
    match () {
        () if skeletons.is_empty() => return Err(refuse(&"the scene has no `Skeleton`")),
        () if shared_time::is_shared(simulation) => {
            return Err(refuse(&"the scene shares its time with other processes"));
        }
        () if end == Time::FOREVER && !built.scene.has_stop_condition() => {
            return Err(refuse(&"the scene has no stop; give it one, as by --set clock.stop=10"));
        }
        () => {}
    }
    for name in
        simulation.agents().filter(|name| simulation.agent::<RigidBodies>(name).is_ok_and(RigidBodies::has_bodies))
    {
        warn(&format!("only skeletons are exported, so the bodies of `{name}` are left out"));
    }
    let poses: Vec<_> = skeletons.iter().map(|(name, _)| format!("{name}.pose")).collect();
    let (mut simulation, _) =
        built.scene.build_with(registry, |graph| poses.iter().for_each(|pose| _ = graph.record(pose)))?;
    let mut take = Take::new(skeletons);
    if !built.scene.has_stop_condition() {
        let period = clock.record_every().unwrap_or(clock.step()).length();
        take.allow((end - clock.start()).as_secs_f64() / period.as_secs_f64()).map_err(|cause| refuse(&cause))?;
    }
    log.iter().for_each(|log| log.answer_for(&mut simulation));
    let (mut script, mut recorder) = (log.map_or(Script::default(), |log| log.script), Recorder::new(&simulation));
    simulation.settle()?;
    loop {
        script.apply_due(&mut simulation)?;
        let is_last = simulation.is_finished() || simulation.time() >= end;
        let mut add = |row: spam_core::Row<'_>| {
            let own = &row.values()[row.values().len() - poses.len()..];
            take.push(row.time(), &own.iter().filter_map(Value::get).collect::<Vec<_>>())
                .map_err(|cause| refuse(&cause))
        };
        if is_last {
            recorder.last_rows(&mut simulation)?.try_for_each(add)?;
            break;
        }
        recorder.rows(&mut simulation)?.try_for_each(&mut add)?;
        simulation.cycle()?;
        simulation.take_warnings().for_each(|warning| warn(&warning.to_string()));
    }
    if has_ending(out, "bvh") { Ok(take.to_bvh().into()) } else { take.to_glb().map_err(|cause| refuse(&cause)) }
}

/// With their full names, in nested scenes and hosts' worlds too.
fn skeletons(simulation: &Simulation) -> Vec<(String, Rig)> {
    let within = |name: &str| {
        let inner = simulation.agent(name).map(Nested::inner).or_else(|_| simulation.agent(name).map(Timewarp::world));
        let inner =
            inner.map(skeletons).unwrap_or_default().into_iter().map(|(own, rig)| (format!("{name}.{own}"), rig));
        simulation
            .agent::<Skeleton>(name)
            .map(|it| (name.into(), it.rig().clone()))
            .into_iter()
            .chain(inner)
            .collect::<Vec<_>>()
    };
    simulation.agents().flat_map(within).collect()
}
