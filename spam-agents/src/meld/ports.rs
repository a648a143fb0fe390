//! A host's actuators: from the scene's writes to orders, and from its avatars to outputs.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Declare, Port, Time, Type, Value};

use super::coherence::Change;
use super::compiled::{ALL, AvatarId, CompiledCast, GroupId, MAX_VALUE_BYTES, SharedVariable};
use super::crowds::with_actuators;
use super::host::{FrameOutput, Host};
use super::interest::{Interest, MAX_GROUPS, MAX_REACH, corners};
use super::process::Input;
use super::settings::{MeldSettings, Region};
use super::sighting::Sighting;
use crate::network::Presence;

/// Digests are cut to 48 bits, so that they are exact as reals too.
const DIGEST: u64 = (1 << 48) - 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Ports {
    pub(super) presence: Presence,
    /// By group.
    watch: Vec<bool>,
    centre: [f64; 2],
    reach: f64,
    avatars: Vec<AvatarPorts>,
    shared: Vec<SharedPorts>,
    /// Over all the host's avatars.
    summary: Summary,
    pilots: i64,
    drones: i64,
    peers: i64,
    delay: f64,
    events: i64,
    checkpoints: i64,
    warps: i64,
    repairs: i64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Summary {
    frame: i64,
    digest: i64,
    level: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct AvatarPorts {
    id: AvatarId,
    pose: Vec<Value>,
    /// The inputs and triggers. Each has its value now, and its value in the last frame.
    inputs: Vec<[Value; 2]>,
    summary: Summary,
    stage: i64,
    doing: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SharedPorts {
    value: Value,
    write: Port<Value>,
    written: Option<Value>,
    add: f64,
    read: bool,
    flush: bool,
    valid: bool,
    writing: bool,
    exclusive: bool,
}

impl Ports {
    pub(super) fn new(compiled: &CompiledCast, settings: &MeldSettings) -> Self {
        let is_watched = |group: &String| match &settings.watch {
            Some(groups) => groups.contains(group),
            None => settings.region.is_none() && group == ALL,
        };
        let avatar = |id: AvatarId| {
            let kind = compiled.kind_of(id);
            let inputs =
                kind.body.initial[kind.inputs.clone()].iter().map(|first| [first.clone(), first.clone()]).collect();
            AvatarPorts {
                id,
                pose: kind.body.initial[kind.pose.clone()].into(),
                inputs,
                summary: Summary::default(),
                stage: 0,
                doing: String::new(),
            }
        };
        let shared = |variable: &SharedVariable| SharedPorts {
            value: variable.first.clone(),
            write: Port::new(variable.first.clone()),
            written: None,
            add: 0.0,
            read: true,
            flush: false,
            valid: false,
            writing: false,
            exclusive: false,
        };
        let Region { centre, reach } = settings.region.unwrap_or_default();
        Self {
            watch: compiled.groups.iter().map(is_watched).collect(),
            avatars: with_actuators(compiled, &settings.crowds).into_iter().map(avatar).collect(),
            shared: compiled.shared.iter().map(shared).collect(),
            centre,
            reach,
            ..Self::default()
        }
    }

    /// Whether both have the same actuators.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let outline = |avatar: &AvatarPorts| (avatar.id, avatar.pose.len(), avatar.inputs.len());
        self.watch.len() == other.watch.len()
            && self.shared.len() == other.shared.len()
            && self.avatars.iter().map(outline).eq(other.avatars.iter().map(outline))
    }

    pub(super) fn declare<A: 'static>(&self, compiled: &CompiledCast, d: &mut Declare<A>, of: fn(&mut A) -> &mut Self) {
        for (index, &AvatarPorts { id, .. }) in self.avatars.iter().enumerate() {
            let (name, kind) = (compiled.name_of(id), compiled.kind_of(id));
            for (column, variable) in kind.body.names[kind.pose.clone()].iter().enumerate() {
                d.output(format!("{name}.{variable}"), move |it| &mut of(it).avatars[index].pose[column]);
            }
            for (column, input) in kind.body.names[kind.inputs.clone()].iter().enumerate() {
                let terms =
                    d.input(format!("{name}.{input}"), move |it| &mut of(it).avatars[index].inputs[column][0]).resets();
                if kind.pulses.contains(&(kind.inputs.start + column)) {
                    terms.latches();
                }
            }
            d.output(format!("{name}.frame"), move |it| &mut of(it).avatars[index].summary.frame);
            d.output(format!("{name}.digest"), move |it| &mut of(it).avatars[index].summary.digest);
            d.output(format!("{name}.level"), move |it| &mut of(it).avatars[index].summary.level);
            d.output(format!("{name}.stage"), move |it| &mut of(it).avatars[index].stage);
            d.output(format!("{name}.doing"), move |it| &mut of(it).avatars[index].doing);
        }
        for (index, variable) in compiled.shared.iter().enumerate() {
            let name = |field| format!("{}.{field}", variable.name);
            d.output(name("value"), move |it| &mut of(it).shared[index].value).about("as it was last read");
            d.input(name("write"), move |it| &mut of(it).shared[index].write).about("each change is a write");
            if variable.first.is(&Type::Real) {
                d.input(name("add"), move |it| &mut of(it).shared[index].add).resets().about("is added in each frame");
            }
            d.input(name("read"), move |it| &mut of(it).shared[index].read).resets().about("whether to fetch it");
            d.input(name("flush"), move |it| &mut of(it).shared[index].flush).resets().about("whether to keep no copy");
            d.output(name("valid"), move |it| &mut of(it).shared[index].valid)
                .about("whether it was read in this frame");
            d.output(name("writing"), move |it| &mut of(it).shared[index].writing)
                .about("whether a write is under way");
            d.output(name("exclusive"), move |it| &mut of(it).shared[index].exclusive)
                .about("whether it is the writer");
        }
        for (index, group) in compiled.groups.iter().enumerate() {
            d.input(format!("watch.{group}"), move |it| &mut of(it).watch[index]).resets();
        }
        d.input("region.centre", move |it| &mut of(it).centre).resets();
        d.input("region.reach", move |it| &mut of(it).reach).resets();

        Presence::declare(d, move |it| &mut of(it).presence);
        d.output("frame", move |it| &mut of(it).summary.frame).about("the least among its active avatars");
        d.output("digest", move |it| &mut of(it).summary.digest).about("of all its active avatars");
        d.output("level", move |it| &mut of(it).summary.level).about("the coarsest among them, where 0 is full detail");
        d.output("pilots", move |it| &mut of(it).pilots);
        d.output("drones", move |it| &mut of(it).drones);
        d.output("peers", move |it| &mut of(it).peers).about("the hosts with which it shares a drone or a variable");
        d.output("delay", move |it| &mut of(it).delay)
            .unit("s")
            .about("the longest that it has measured to one of them");
        d.output("events", move |it| &mut of(it).events).about("that its pilots have applied");
        d.output("checkpoints", move |it| &mut of(it).checkpoints).about("that its pilots have sent");
        d.output("warps", move |it| &mut of(it).warps).about("the times that late events have taken a drone back");
        d.output("repairs", move |it| &mut of(it).repairs).about("drones that full detail had to put right");
    }

    /// What the inputs say is to be watched, or the parameter that is at fault with the cause.
    pub(super) fn interest(&self, compiled: &CompiledCast) -> Result<Interest, (&'static str, String)> {
        let groups: Vec<_> = (0 as GroupId..).zip(&self.watch).filter_map(|(id, is)| is.then_some(id)).collect();
        if groups.len() > MAX_GROUPS {
            return Err(("watch", format!("a host can watch {MAX_GROUPS} groups at once")));
        }
        if !(0.0..=MAX_REACH * compiled.cell).contains(&self.reach) {
            return Err(("region.reach", format!("it must be from zero up to {MAX_REACH} of the world's cells")));
        }
        Ok(Interest {
            groups,
            region: (self.reach > 0.0).then(|| corners(Region::new(self.centre, self.reach), compiled.cell)),
        })
    }

    /// Makes every written input count as new, for a host that has just started. A trigger that is already up does not
    /// fire.
    pub(super) fn forget_writes(&mut self, compiled: &CompiledCast) {
        for AvatarPorts { id, inputs, .. } in &mut self.avatars {
            let kind = compiled.kind_of(*id);
            for (slot, [new, old]) in kind.inputs.clone().zip(inputs) {
                old.clone_from(if kind.pulses.contains(&slot) { new } else { &kind.body.initial[slot] });
            }
        }
        self.shared.iter_mut().for_each(|shared| shared.written = None);
    }

    pub(super) fn sample(&mut self, host: &mut Host) -> Result<(), AgentError> {
        let compiled = host.compiled.clone();
        let interest =
            self.interest(&compiled).map_err(|(name, cause)| AgentError::new(format_args!("`{name}`: {cause}")))?;
        host.watch(interest);
        for AvatarPorts { id, inputs, .. } in &mut self.avatars {
            let kind = compiled.kind_of(*id);
            for (slot, [new, old]) in kind.inputs.clone().zip(inputs).filter(|(_, [new, old])| new != old) {
                old.clone_from(new);
                if !kind.pulses.contains(&slot) || *new == Value::Flag(true) {
                    host.order(*id, Input { slot, value: new.clone() });
                }
            }
        }
        for ((ports, variable), shared) in
            self.shared.iter_mut().zip(&mut host.state.sharing.variables).zip(&compiled.shared)
        {
            let written = ports.write.is_written().then(|| ports.write.value.clone());
            if !shared.takes(written.as_ref()) {
                return Err(AgentError::new(format_args!(
                    "`{}` can have {MAX_VALUE_BYTES} bytes at most",
                    shared.name
                )));
            }
            if ports.written != written {
                written.iter().for_each(|value| variable.cache.write(Change::Set(value.clone())));
            }
            ports.written = written;
            if ports.add != 0.0 {
                variable.cache.write(Change::Add(ports.add));
            }
            (variable.reads, variable.flushes, variable.cache.is_fresh) = (ports.read, ports.flush, false);
        }
        Ok(())
    }

    /// Hands over the packets that have come, to a host whose frame starts at `time`.
    pub(super) fn read(&mut self, host: &mut Host, time: Time) -> Result<(), AgentError> {
        let waited = |arrival: Time| ((time - arrival).as_secs_f64() * 1e6) as i64;
        self.presence.socket.read(|packet, arrival| Ok(host.read(packet.bytes(), waited(arrival))))
    }

    pub(super) fn publish(&mut self, host: &Host, output: &FrameOutput) {
        for ports in &mut self.avatars {
            let sighting = host.sighting(ports.id);
            ports
                .pose
                .iter_mut()
                .zip(sighting.iter().flat_map(|it| it.body).flatten())
                .for_each(|(old, new)| old.clone_from(new));
            ports.summary = Summary::of(sighting.into_iter());
            ports.stage = sighting.map_or(0, |it| it.stage() as i64);
            ports.doing = sighting.and_then(|it| it.doing()).unwrap_or_default();
        }
        self.shared.iter_mut().for_each(|ports| (ports.valid, ports.writing, ports.exclusive) = Default::default());
        for (ports, variable) in self.shared.iter_mut().zip(&host.state.sharing.variables) {
            let cache = &variable.cache;
            (ports.value, ports.valid, ports.writing) = (cache.read.clone(), cache.is_fresh, cache.is_writing());
            ports.exclusive = variable.is_writer;
        }
        let in_use = || host.state.peers.values().filter(|peer| peer.is_in_use);
        self.summary = Summary::of(host.sightings());
        (self.pilots, self.peers) = (host.state.pilots.all.len() as i64, in_use().count() as i64);
        self.drones = in_use().map(|peer| peer.drones.len() as i64).sum();
        self.delay = in_use().filter_map(|peer| peer.transits?.delay()).max().unwrap_or(0) as f64 / 1e6;
        (self.events, self.checkpoints) = (self.events + output.events, self.checkpoints + output.checkpoints);
        (self.warps, self.repairs) = (self.warps + output.warps, self.repairs + output.repairs);
    }
}

impl Summary {
    /// All zero if no avatar is active.
    fn of<'a>(sightings: impl Iterator<Item = Sighting<'a>>) -> Self {
        let (mut frame, mut digest, mut level) = (None::<u64>, 0u64, 0);
        for (sighting, (own, more)) in sightings.filter_map(|it| Some((it, it.frame().zip(it.digest())?))) {
            frame = Some(frame.map_or(own, |least| least.min(own)));
            (digest, level) = (digest.wrapping_add(more), level.max(sighting.level()));
        }
        Self { frame: frame.unwrap_or(0) as i64, digest: (digest & DIGEST) as i64, level: level as i64 }
    }
}
