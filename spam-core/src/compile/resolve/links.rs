//! What a link stands for: the pairs that its `*` matches, and the nodes between each.

use std::collections::HashSet;

use super::angles;
use super::units::{self, Mismatch};
use super::{joints, signs};
use crate::agent::Role;
use crate::graph::{Finding, Link, Severity};
use crate::names::closest;
use crate::node::{Gate, Op, Read, Recall, Source, Transform};
use crate::plan::{ActuatorId, Plan, StewardPlan};
use crate::time::Time;

/// A finding, with the field of the link that it is about.
type FieldFinding = (&'static str, Finding);

/// At most this many of the names that a `*` leaves out are searched for near misses.
const COMPARED: usize = 100;

/// What a link with a `*` stands for.
pub(super) struct Expansion {
    pub(super) links: Vec<Link>,
    /// Warnings of pairs that were left out, though their names nearly match.
    pub(super) near_misses: Vec<Finding>,
}

/// One node of a link.
pub(super) struct LinkNode<'a> {
    pub(super) op: Op,
    pub(super) actuator: Option<&'a str>,
    pub(super) is_inferred: bool,
}

/// The text that each `*` in `pattern` matches in `name`. Each match is as short as possible.
fn captures<'a>(pattern: &str, name: &'a str) -> Option<Vec<&'a str>> {
    let mut literals: Vec<_> = pattern.split('*').collect();
    let (last, mut found) = (literals.pop()?, Vec::new());
    let mut rest = name.strip_prefix(literals.first()?)?.strip_suffix(last)?;
    for literal in &literals[1..] {
        let captured;
        (captured, rest) = rest.split_once(literal)?;
        found.push(captured);
    }
    found.push(rest);
    Some(found)
}

impl Plan {
    /// An actuator's own name may hold a `*`, and then means that actuator.
    pub(super) fn is_pattern(&self, name: &str) -> bool {
        name.contains('*') && self.find_actuator(name).is_none()
    }

    /// The agents' actuators that match, by agent's name and then as each agent lists them.
    pub(super) fn matches<'a>(&'a self, pattern: &'a str) -> impl Iterator<Item = (ActuatorId, Vec<&'a str>)> {
        let agent = pattern.split_once('.').and_then(|(agent, _)| self.find_agent(agent));
        let agents = agent.map_or(&self.agents[..], |agent| std::slice::from_ref(&self.agents[agent]));
        agents
            .iter()
            .flat_map(|agent| agent.actuators())
            .filter_map(move |id| Some((id, captures(pattern, &self.stewards[id].name)?)))
    }

    /// Expands a link with a `*` into one link for each match.
    pub(super) fn expand(&self, link: Link) -> Result<Expansion, (&'static str, Finding)> {
        let name = |id: ActuatorId| self.stewards[id].name.clone();
        let is_writable = |&id: &ActuatorId| self.stewards[id].actuator.role() != Role::Output;
        let pairs: Vec<_> = match (self.is_pattern(&link.from), self.is_pattern(&link.to)) {
            (false, false) => return Ok(Expansion { links: vec![link], near_misses: Vec::new() }),
            (true, false) => self.matches(&link.from).map(|(from, _)| (name(from), link.to.clone())).collect(),
            (false, true) => self
                .matches(&link.to)
                .map(|(to, _)| to)
                .filter(is_writable)
                .map(|to| (link.from.clone(), name(to)))
                .collect(),
            _ if link.from.matches('*').count() != link.to.matches('*').count() => {
                return Err(("to", Finding::error("`from` and `to` must have as many `*` each, or one of them none")));
            }
            _ => {
                let target = |captured: Vec<&str>| {
                    link.to
                        .split('*')
                        .zip(captured.into_iter().chain([""]))
                        .flat_map(<[_; 2]>::from)
                        .collect::<String>()
                };
                let pairs =
                    self.matches(&link.from).map(|(from, captured)| (from, self.find_actuator(&target(captured))));
                pairs.filter_map(|(from, to)| Some((name(from), name(to.filter(is_writable)?)))).collect()
            }
        };
        let links: Vec<_> = pairs
            .into_iter()
            .filter(|(from, to)| from != to)
            .map(|(from, to)| Link { from, to, ..link.clone() })
            .collect();
        let unmatched = Finding::error(format_args!(
            "`{}` and `{}` match no actuator together with one that can be written",
            link.from, link.to
        ));
        let field =
            if self.is_pattern(&link.from) && self.matches(&link.from).next().is_none() { "from" } else { "to" };
        let near_misses = self.near_misses(&link, &links);
        match (links.is_empty(), near_misses.first()) {
            (true, near_miss) => Err((field, unmatched.with_help(near_miss.map(Finding::message)))),
            (false, _) => Ok(Expansion { links, near_misses }),
        }
    }

    fn near_misses(&self, link: &Link, paired: &[Link]) -> Vec<Finding> {
        if !(self.is_pattern(&link.from) && self.is_pattern(&link.to)) {
            return Vec::new();
        }
        let left_out = |pattern, paired: HashSet<&str>| -> Vec<_> {
            let all = self.matches(pattern).map(|(id, captured)| (&self.stewards[id], captured.join("*")));
            all.filter(|(steward, _)| !paired.contains(&*steward.name)).collect()
        };
        let sources = left_out(&link.from, paired.iter().map(|it| &*it.from).collect());
        let mut targets = left_out(&link.to, paired.iter().map(|it| &*it.to).collect());
        targets.retain(|(steward, _)| steward.actuator.role() != Role::Output);
        let warn = |(from, captured): &(&StewardPlan, String)| {
            let others = targets.iter().filter(|(to, other)| other != captured && to.name != from.name);
            let nearest = closest(captured, others.clone().map(|(_, other)| other.as_str()))?;
            let (to, _) = others.clone().find(|(_, other)| other == nearest)?;
            let message = format!("this link leaves out `{}` and `{}`, whose names nearly match", from.name, to.name);
            Some(Finding::new(Severity::Warning, message).with_help(Some("rename one, or link them by name")))
        };
        sources.iter().take(COMPARED).filter_map(warn).collect()
    }

    /// A link's nodes in order, and any findings about its units and its joints, with their fields. The first node has no input if it is a delay or a
    /// sampler.
    pub(super) fn chain<'a>(&self, link: &'a Link) -> (Vec<LinkNode<'a>>, [Option<FieldFinding>; 2]) {
        let stage = |op, actuator| LinkNode { op, actuator, is_inferred: false };
        let (gate, from) = (link.during.map(|during| stage(Op::Gate(Gate(during)), None)), Some(link.from.as_str()));
        let mut chain: Vec<_> = match (link.delay, link.every) {
            (Time::ZERO, None) => gate.into_iter().chain([stage(Op::Source(Source(Read::Course)), from)]).collect(),
            (delay, every) => [stage(Op::Recall(Recall { delay, every }), from)].into_iter().chain(gate).collect(),
        };
        let conversion = if link.converts { units::conversion(self, &link.from, &link.to) } else { Ok(None) };
        let finding = match conversion {
            Ok(conversion) => {
                chain.extend(conversion.map(|it| LinkNode { op: it.op, actuator: None, is_inferred: it.is_inferred }));
                link.converts
                    .then(|| angles::check(self, link))
                    .flatten()
                    .or_else(|| units::check_nested(self, &link.to))
            }
            Err(mismatch) if link.map.is_none() => {
                Some(mismatch.finding().with_help(Some("a `map` can say how one follows from the other")))
            }
            // A map needs no conversion, since its result is in the reader's unit. But with an unknown unit, its author
            // may expect one.
            Err(Mismatch { text, is_unknown }) => is_unknown.then(|| {
                Finding::new(Severity::Warning, format_args!("{text}, so the map gets the number as it is"))
                    .with_help(Some("spell the unit as the manual does, or say `convert: false`"))
            }),
        };
        chain.extend(link.map.clone().map(|map| stage(Op::Transform(Transform(map)), None)));
        let (op, about_joints) = joints::stage(self, link);
        chain.extend(op.map(|op| stage(op, None)));
        chain.extend(signs::check(self, link).map(|op| LinkNode { op, actuator: None, is_inferred: true }));
        chain.push(stage(Op::Sink, Some(&link.to)));
        (chain, [finding.map(|it| ("to", it)), about_joints])
    }
}
