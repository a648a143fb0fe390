//! A host's actuators: from the scene's writes to orders, and from its avatars to outputs.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Declare, Port, Time, Type, Value};

use super::coherence::Change;
use super::host::{Host, News};
use super::interest::{Interest, LONGEST_REACH, MOST_GROUPS, corners};
use super::process::Input;
use super::script::{ALL, AvatarId, GroupId, LARGEST_VALUE, Role, Script, SharedVariable};
use super::settings::{MeldSettings, Region};
use super::sighting::Sighting;
use crate::network::Presence;

/// Digests are cut to this many bits, so that one is exact as a real too.
const DIGEST: u64 = (1 << 48) - 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Face {
    pub(super) presence: Presence,
    /// By group.
    watch: Vec<bool>,
    centre: [f64; 2],
    reach: f64,
    avatars: Vec<AvatarFace>,
    shared: Vec<SharedFace>,
    /// Of all its avatars together.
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
struct AvatarFace {
    id: AvatarId,
    pose: Vec<Value>,
    /// With the triggers. Each as it is written now, and as it was in the last frame.
    inputs: Vec<[Value; 2]>,
    summary: Summary,
    stage: i64,
    doing: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SharedFace {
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

impl Face {
    pub(super) fn new(script: &Script, settings: &MeldSettings) -> Self {
        let is_watched = |group: &String| match &settings.watch {
            Some(groups) => groups.contains(group),
            None => settings.region.is_none() && group == ALL,
        };
        let avatar = |role: &Role| {
            let (kind, (summary, stage, doing)) = (&script.kinds[role.kind], Default::default());
            let inputs =
                kind.body.firsts[kind.inputs.clone()].iter().map(|first| [first.clone(), first.clone()]).collect();
            AvatarFace {
                id: role.ids.start,
                pose: kind.body.firsts[kind.pose.clone()].into(),
                inputs,
                summary,
                stage,
                doing,
            }
        };
        let shared = |variable: &SharedVariable| {
            let (value, (written, add, flush, valid, writing, exclusive)) =
                (variable.first.clone(), Default::default());
            SharedFace {
                write: Port::new(value.clone()),
                value,
                written,
                add,
                read: true,
                flush,
                valid,
                writing,
                exclusive,
            }
        };
        let Region { centre, reach } = settings.region.unwrap_or_default();
        Self {
            watch: script.groups.iter().map(is_watched).collect(),
            avatars: script.roles.iter().filter(|role| !role.is_crowd).map(avatar).collect(),
            shared: script.shared.iter().map(shared).collect(),
            centre,
            reach,
            ..Self::default()
        }
    }

    /// Whether it has the same actuators.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let outline = |avatar: &AvatarFace| (avatar.id, avatar.pose.len(), avatar.inputs.len());
        self.watch.len() == other.watch.len()
            && self.shared.len() == other.shared.len()
            && self.avatars.iter().map(outline).eq(other.avatars.iter().map(outline))
    }

    pub(super) fn declare<A: 'static>(&self, script: &Script, d: &mut Declare<A>, of: fn(&mut A) -> &mut Self) {
        for (index, &AvatarFace { id, .. }) in self.avatars.iter().enumerate() {
            let (name, kind) = (script.name_of(id), script.kind_of(id));
            for (place, variable) in kind.body.names[kind.pose.clone()].iter().enumerate() {
                d.output(format!("{name}.{variable}"), move |it| &mut of(it).avatars[index].pose[place]);
            }
            for (place, input) in kind.body.names[kind.inputs.clone()].iter().enumerate() {
                d.input(format!("{name}.{input}"), move |it| &mut of(it).avatars[index].inputs[place][0]).resets();
            }
            d.output(format!("{name}.frame"), move |it| &mut of(it).avatars[index].summary.frame);
            d.output(format!("{name}.digest"), move |it| &mut of(it).avatars[index].summary.digest);
            d.output(format!("{name}.level"), move |it| &mut of(it).avatars[index].summary.level);
            d.output(format!("{name}.stage"), move |it| &mut of(it).avatars[index].stage);
            d.output(format!("{name}.doing"), move |it| &mut of(it).avatars[index].doing);
        }
        for (index, variable) in script.shared.iter().enumerate() {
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
        for (index, group) in script.groups.iter().enumerate() {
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
        d.output("peers", move |it| &mut of(it).peers).about("the hosts with which it has business");
        d.output("delay", move |it| &mut of(it).delay)
            .unit("s")
            .about("the longest that it has measured to one of them");
        d.output("events", move |it| &mut of(it).events).about("that its pilots have applied");
        d.output("checkpoints", move |it| &mut of(it).checkpoints).about("that its pilots have sent");
        d.output("warps", move |it| &mut of(it).warps).about("the times that late events have taken a drone back");
        d.output("repairs", move |it| &mut of(it).repairs).about("drones that full detail had to put right");
    }

    /// What the inputs say is to be watched, or the parameter that is at fault with the cause.
    pub(super) fn interest(&self, script: &Script) -> Result<Interest, (&'static str, String)> {
        let groups: Vec<_> = (0 as GroupId..).zip(&self.watch).filter_map(|(id, is)| is.then_some(id)).collect();
        if groups.len() > MOST_GROUPS {
            return Err(("watch", format!("a host can watch {MOST_GROUPS} groups at once")));
        }
        if !(0.0..=LONGEST_REACH * script.cell).contains(&self.reach) {
            return Err(("region.reach", format!("it must be from zero up to {LONGEST_REACH} of the world's cells")));
        }
        Ok(Interest {
            groups,
            region: (self.reach > 0.0).then(|| corners(Region::new(self.centre, self.reach), script.cell)),
        })
    }

    /// For a host that has just started, and knows nothing of what was written before. It has raised no trigger.
    pub(super) fn forget_writes(&mut self, script: &Script) {
        for AvatarFace { id, inputs, .. } in &mut self.avatars {
            let kind = script.kind_of(*id);
            for (slot, [new, old]) in kind.inputs.clone().zip(inputs) {
                old.clone_from(if kind.pulses.contains(&slot) { new } else { &kind.body.firsts[slot] });
            }
        }
        self.shared.iter_mut().for_each(|shared| shared.written = None);
    }

    pub(super) fn sample(&mut self, host: &mut Host) -> Result<(), AgentError> {
        let script = host.script.clone();
        let interest =
            self.interest(&script).map_err(|(name, cause)| AgentError::new(format_args!("`{name}`: {cause}")))?;
        host.watch(interest);
        for AvatarFace { id, inputs, .. } in &mut self.avatars {
            let kind = script.kind_of(*id);
            for (slot, [new, old]) in kind.inputs.clone().zip(inputs).filter(|(_, [new, old])| new != old) {
                old.clone_from(new);
                if !kind.pulses.contains(&slot) || *new == Value::Flag(true) {
                    host.order(*id, Input { slot, value: new.clone() });
                }
            }
        }
        for ((face, variable), shared) in
            self.shared.iter_mut().zip(&mut host.life.sharing.variables).zip(&script.shared)
        {
            let written = face.write.is_written().then(|| face.write.value.clone());
            if !shared.takes(written.as_ref()) {
                return Err(AgentError::new(format_args!("`{}` can have {LARGEST_VALUE} bytes at most", shared.name)));
            }
            if std::mem::replace(&mut face.written, written) != face.written {
                face.written.iter().for_each(|value| variable.cache.write(Change::Set(value.clone())));
            }
            (face.add != 0.0).then(|| variable.cache.write(Change::Add(face.add)));
            (variable.reads, variable.flushes, variable.cache.is_fresh) = (face.read, face.flush, false);
        }
        Ok(())
    }

    /// Hands over the packets that have come, to a host whose frame starts at `time`.
    pub(super) fn read(&mut self, host: &mut Host, time: Time) -> Result<(), AgentError> {
        let waited = |arrival: Time| ((time - arrival).as_secs_f64() * 1e6) as i64;
        self.presence.socket.read(|packet, arrival| Ok(host.read(packet.bytes(), waited(arrival))))
    }

    pub(super) fn show(&mut self, host: &Host, news: &News) {
        for face in &mut self.avatars {
            let sighting = host.sighting(face.id);
            face.pose
                .iter_mut()
                .zip(sighting.iter().flat_map(|it| it.body).flatten())
                .for_each(|(old, new)| old.clone_from(new));
            face.summary = Summary::of(sighting.into_iter());
            face.stage = sighting.map_or(0, |it| it.stage() as i64);
            face.doing = sighting.and_then(|it| it.doing()).unwrap_or_default();
        }
        self.shared.iter_mut().for_each(|face| (face.valid, face.writing, face.exclusive) = Default::default());
        for (face, variable) in self.shared.iter_mut().zip(&host.life.sharing.variables) {
            let cache = &variable.cache;
            (face.value, face.valid, face.writing) = (cache.read.clone(), cache.is_fresh, cache.is_writing());
            face.exclusive = variable.is_writer;
        }
        let busy = || host.life.peers.values().filter(|peer| peer.is_busy);
        self.summary = Summary::of(host.sightings());
        (self.pilots, self.peers) = (host.life.pilots.all.len() as i64, busy().count() as i64);
        self.drones = busy().map(|peer| peer.drones.len() as i64).sum();
        self.delay = busy().filter_map(|peer| peer.transits?.delay()).max().unwrap_or(0) as f64 / 1e6;
        (self.events, self.checkpoints) = (self.events + news.events, self.checkpoints + news.checkpoints);
        (self.warps, self.repairs) = (self.warps + news.warps, self.repairs + news.repairs);
    }
}

impl Summary {
    /// All zero if none is active.
    fn of<'a>(sightings: impl Iterator<Item = Sighting<'a>>) -> Self {
        let (mut frame, mut digest, mut level) = (None::<u64>, 0u64, 0);
        for (sighting, (own, more)) in sightings.filter_map(|it| Some((it, it.frame().zip(it.digest())?))) {
            frame = Some(frame.map_or(own, |least| least.min(own)));
            (digest, level) = (digest.wrapping_add(more), level.max(sighting.level()));
        }
        Self { frame: frame.unwrap_or(0) as i64, digest: (digest & DIGEST) as i64, level: level as i64 }
    }
}
