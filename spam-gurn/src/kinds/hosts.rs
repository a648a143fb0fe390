//! The kinds of agent that host a world.

use std::path::Path;

use spam_agents::meld::Cast;
use spam_agents::reckoning::Reckoning;
use spam_agents::{DeadReckoning, DeadReckoningSettings, Flaw, Meld, MeldSettings, Timewarp, TimewarpSettings};
use spam_core::{AgentError, Simulation};

use super::characters::character_file;
use crate::{Hosting, Reach};

/// The newest format of a cast.
const CAST_FORMAT: u32 = 1;

pub(super) fn timewarp(mut settings: TimewarpSettings, host: &Hosting<'_>) -> Result<Timewarp, AgentError> {
    let world = world(host, settings.reckoning.as_ref())?;
    if settings.check > 0 && host.reach().is_some() {
        return Err(AgentError::parameter("check", "a host that checks its world takes no network"));
    }
    for founder in &settings.founders {
        host.check_peer(founder).map_err(|cause| AgentError::parameter("founders", cause))?;
    }
    for name in settings.inputs.iter().flat_map(|inputs| inputs.keys()) {
        host.check_peer(name).map_err(|cause| AgentError::parameter(format!("inputs.{name}"), cause))?;
    }
    settings.group = host.group().into();
    // Between processes, the founders are those who are there when time starts.
    if !host.is_given("founders") && host.reach() != Some(Reach::Processes) {
        let founds = |it: &TimewarpSettings| !it.observer && it.joins.is_none_or(|time| time <= world.clock().start());
        settings.founders = host.fellows().filter(|(_, theirs)| founds(theirs)).map(|(name, _)| name.into()).collect();
    }
    Ok(Timewarp::new(host.name(), world, settings))
}

pub(super) fn dead_reckoning(
    mut settings: DeadReckoningSettings,
    host: &Hosting<'_>,
) -> Result<DeadReckoning, AgentError> {
    let world = world(host, Some(&settings.reckoning))?;
    if !host.is_given("group") {
        settings.group = format!("{}-reckoned", host.group());
    }
    Ok(DeadReckoning::new(host.name(), world, settings))
}

pub(super) fn meld(mut settings: MeldSettings, host: &Hosting<'_>) -> Result<Meld, AgentError> {
    let beside =
        |file: &str| character_file(host.files(), &Path::new(host.world()).with_file_name(file).to_string_lossy());
    let mut loaded = None;
    let written = host.files().ron(host.world(), host.overrides(), CAST_FORMAT, |cast: &Cast| {
        let strangers = cast.hosts().filter_map(|(path, name)| Some(Flaw::error(path, host.check_peer(name).err()?)));
        let flaws = match cast.clone().load(beside) {
            Ok(cast) => loaded.insert(cast).check(),
            Err(flaw) => vec![flaw],
        };
        flaws.into_iter().chain(strangers).collect()
    })?;
    settings.crowds.extend(host.files().named_actuators());
    settings.group = host.group().into();
    settings.alone |= !host.is_given("alone") && host.reach().is_none();
    Ok(Meld::new(host.name(), &loaded.unwrap_or(written), settings))
}

/// Builds a world that is a scene, and checks the owners of its reckoned entities.
fn world(host: &Hosting<'_>, reckoning: Option<&Reckoning>) -> Result<Simulation, AgentError> {
    let world = host.files().scene(host.world(), host.overrides())?;
    for (index, owner) in reckoning.into_iter().flat_map(Reckoning::owners).enumerate() {
        host.check_peer(owner).map_err(|it| AgentError::parameter(format!("reckoning.entities.{index}.owner"), it))?;
    }
    Ok(world)
}
