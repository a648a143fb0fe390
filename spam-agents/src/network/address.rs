//! How a host is known on a network.

use std::sync::Arc;

pub(crate) type Name = Arc<str>;

/// The most bytes in a host's name, which is in each of its packets.
pub(crate) const MAX_NAME_BYTES: usize = 40;

#[derive(Clone, Debug)]
pub(crate) struct Address {
    pub(crate) me: Name,
    /// The topic that all hosts of its world share. Their other topics are below it.
    pub(crate) group: Name,
}

impl Address {
    pub(crate) fn new(name: &str, group: &str) -> Self {
        Self { me: name.into(), group: group.into() }
    }

    /// The topic of one host of its group.
    pub(crate) fn topic_of(&self, host: &str) -> Name {
        format!("{}/host/{host}", self.group).into()
    }

    pub(crate) fn own_topic(&self) -> Name {
        self.topic_of(&self.me)
    }

    /// Each bad parameter, with the cause.
    pub(crate) fn faults(&self) -> impl Iterator<Item = (&'static str, String)> + use<> {
        let long = (self.me.len() > MAX_NAME_BYTES)
            .then(|| ("", format!("a host's name can have {MAX_NAME_BYTES} bytes at most")));
        long.into_iter().chain(self.group.contains('/').then(|| ("group", "it cannot have a `/`".into())))
    }
}
