//! A host's reads and writes of shared variables, and the messages that those take.

use std::collections::VecDeque;

use super::coherence::{ToHolder, ToOwner};
use super::host::Host;
use super::letter::Note;
use super::variables::Variable;
use crate::network::Name;

impl Host {
    /// An owner drops a host a horizon after it last heard it, which was after the letter that it has answered.
    fn is_trusted(&self, place: usize) -> bool {
        let owner = &self.script.shared[place].owner;
        let answered = self.life.peers.get(owner).and_then(|peer| peer.line.answered);
        self.rules.is_me(owner)
            || answered.is_some_and(|sent| self.clock() < sent + self.script.micros(self.rules.horizon))
    }

    /// Reads and writes each variable, or asks for the right to.
    pub(super) fn share(&mut self) {
        for place in 0..self.life.sharing.variables.len() {
            let (is_trusted, mut messages) = (self.is_trusted(place), Vec::new());
            let Variable { cache, reads, flushes, .. } = &mut self.life.sharing.variables[place];
            cache.work(is_trusted, |message| messages.push(message));
            messages.extend(cache.request(*reads, *flushes));
            self.pass(place, messages, Vec::new());
            let variable = &mut self.life.sharing.variables[place];
            variable.is_writer = is_trusted && variable.cache.may_write();
        }
    }

    pub(super) fn hear_as_owner(&mut self, place: usize, from: &Name, message: ToOwner) {
        let mut answers = Vec::new();
        if let Some(directory) = &mut self.life.sharing.variables[place].directory {
            directory.hear(from, message, |to, answer| answers.push((to.clone(), answer)));
        }
        self.pass(place, Vec::new(), answers);
    }

    pub(super) fn hear_as_holder(&mut self, place: usize, message: ToHolder) {
        self.pass(place, Vec::new(), vec![(self.rules.address.me.clone(), message)]);
    }

    /// Delivers this host's messages to itself, with all that follow from them, and sends the others.
    fn pass(&mut self, place: usize, to_owner: Vec<ToOwner>, to_holders: Vec<(Name, ToHolder)>) {
        let (mut to_owner, mut to_holders) = (VecDeque::from(to_owner), VecDeque::from(to_holders));
        let (me, is_open) = (self.rules.address.me.clone(), self.life.now >= self.life.sharing.opens);
        loop {
            let is_trusted = self.is_trusted(place);
            let Variable { cache, directory, .. } = &mut self.life.sharing.variables[place];
            match (to_holders.pop_front(), directory) {
                (Some((to, message)), _) if to == me => cache.hear(message, is_trusted, |it| to_owner.push_back(it)),
                (Some((to, message)), _) => self.send(&to, Note::ToHolder(place, message)),
                (None, Some(directory)) => {
                    let mut send = |to: &Name, message| to_holders.push_back((to.clone(), message));
                    to_owner.drain(..).for_each(|message| directory.hear(&me, message, &mut send));
                    is_open.then(|| directory.serve(send));
                    if to_holders.is_empty() {
                        return;
                    }
                }
                (None, None) => {
                    let owner = self.script.shared[place].owner.clone();
                    return to_owner.into_iter().for_each(|message| self.send(&owner, Note::ToOwner(place, message)));
                }
            }
        }
    }

    pub(super) fn stop_sharing_with(&mut self, host: &Name) {
        for (Variable { cache, directory, .. }, shared) in
            self.life.sharing.variables.iter_mut().zip(&self.script.shared)
        {
            directory.iter_mut().for_each(|directory| directory.forget(host));
            if directory.is_none() && shared.owner == *host && cache.forget() {
                self.news.warnings.push(format!("a write to `{}` may not have reached `{host}`", shared.name));
            }
        }
    }
}
