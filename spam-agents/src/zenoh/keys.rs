//! The key expressions. They are a format: other versions of SPAM, and routers' rules, go by them.
//!
//! | Key | Carries |
//! |---|---|
//! | `spam/world/WORLD/BASE/TOPIC` | hosts' packets |
//! | `spam/host/GROUP/WORLD/HOST/ROLE/PARTICIPANT/PHASE` | nothing: it is a token of liveliness |
//! | `spam/clock/PARTICIPANT` | readings of the time |

use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::discovery::{HostInfo, Phase, StartPoint};
use super::id::{Id, ParticipantId, World};
use crate::network::Name;

/// Zenoh gives `*`, `$`, `?`, `#` and `@` a meaning, so names and topics are percent-encoded.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// Stands for the empty text, which cannot be a part of a key.
const EMPTY: &str = "%";

/// A topic in a world.
pub(super) type Topic = (World, Arc<str>);

fn escape(text: &str) -> String {
    if text.is_empty() { EMPTY.into() } else { utf8_percent_encode(text, RESERVED).to_string() }
}

/// A name may end up in an error message, so one with control characters is refused.
fn unescape(part: &str) -> Option<Name> {
    let text = percent_decode_str(if part == EMPTY { "" } else { part }).decode_utf8().ok()?;
    (text.len() <= 256 && !text.contains(char::is_control)).then(|| text.into())
}

/// The time `base` is in it, so that hosts which disagree on the time do not hear each other.
pub(super) fn packets((world, topic): &Topic, base: ParticipantId) -> String {
    format!("spam/world/{world}/{base}/{}", topic.split('/').map(escape).collect::<Vec<_>>().join("/"))
}

pub(super) fn clock(participant: ParticipantId) -> String {
    format!("spam/clock/{participant}")
}

pub(super) fn tokens_of(group: &str) -> String {
    format!("spam/host/{}/*/*/*/*/*", escape(group))
}

pub(super) fn token(HostInfo { group, world, host, founds, participant }: &HostInfo, phase: Phase) -> String {
    let phase = match phase {
        Phase::Waiting => "waiting".into(),
        Phase::Ready(StartPoint { nanos, run: None }) => format!("ready-{:x}", nanos as u128),
        Phase::Ready(StartPoint { nanos, run: Some(run) }) => format!("ready-{:x}-{run}", nanos as u128),
        Phase::Running { base, rank } => format!("running-{base}-{rank}"),
        Phase::Done => "done".into(),
    };
    let role = if *founds { "founder" } else { "guest" };
    format!("spam/host/{}/{world}/{}/{role}/{participant}/{phase}", escape(group), escape(host))
}

pub(super) fn parse_token(key: &str) -> Option<(HostInfo, Phase)> {
    let ["spam", "host", group, world, host, role, participant, phase] = key.split('/').collect::<Vec<_>>()[..] else {
        return None;
    };
    let ready =
        |nanos, run| Some(Phase::Ready(StartPoint { nanos: u128::from_str_radix(nanos, 16).ok()? as i128, run }));
    let phase = match phase.split('-').collect::<Vec<_>>()[..] {
        ["waiting"] => Phase::Waiting,
        ["ready", nanos] => ready(nanos, None)?,
        ["ready", nanos, run] => ready(nanos, Some(Id::parse(run)?))?,
        ["running", base, rank] => Phase::Running { base: Id::parse(base)?, rank: rank.parse().ok()? },
        ["done"] => Phase::Done,
        _ => return None,
    };
    let (group, host, founds) = (unescape(group)?, unescape(host)?, role == "founder");
    Some((HostInfo { group, world: Id::parse(world)?, host, founds, participant: Id::parse(participant)? }, phase))
}

#[cfg(test)]
mod tests {
    use ::zenoh::key_expr::keyexpr;

    use super::*;

    #[test]
    fn any_name_makes_a_key_that_matches_itself_alone() {
        let names = ["", "%", "a", "*", "**", "$*", "a/b", "a//b", "/", "?x#y", "@admin", "zoë 船", "%2A", "a/*"];
        for name in names {
            let info =
                HostInfo { group: name.into(), world: Id(7), host: name.into(), founds: true, participant: Id(9) };
            let phase = Phase::Running { base: Id(u64::MAX), rank: 3 };
            assert_eq!(parse_token(&token(&info, phase)), Some((info.clone(), phase)));
            let ready = Phase::Ready(StartPoint { nanos: -5, run: (name == "a").then_some(Id(3)) });
            assert_eq!(parse_token(&token(&info, ready)), Some((info.clone(), ready)));
            for other in names {
                let meet = |a: String, b: String| keyexpr::new(&a).unwrap().intersects(keyexpr::new(&b).unwrap());
                let [own, theirs] = [name, other].map(|topic| packets(&(Id(7), topic.into()), Id(1)));
                assert_eq!([meet(own, theirs), meet(token(&info, phase), tokens_of(other))], [name == other; 2]);
            }
        }
    }
}
