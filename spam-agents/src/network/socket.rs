//! A host's end of a network.

use serde::{Deserialize, Serialize};
use spam_core::{Declare, Event, Events, Time};

use super::{Packet, Request};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Socket {
    send: Events<Request>,
    #[serde(skip)]
    receive: Events<Packet>,
    bytes_sent: i64,
    bytes_received: i64,
    packets_sent: i64,
    packets_received: i64,
    packets_dropped: i64,
}

impl Socket {
    pub(crate) fn declare<A: 'static>(d: &mut Declare<A>, of: impl Fn(&mut A) -> &mut Self + Copy + Send + 'static) {
        d.output("send", move |host| &mut of(host).send).about("to the network");
        d.input("receive", move |host| &mut of(host).receive).about("from the network");
        d.output("bytes_sent", move |host| &mut of(host).bytes_sent).about("so far");
        d.output("bytes_received", move |host| &mut of(host).bytes_received).about("so far");
        d.output("packets_sent", move |host| &mut of(host).packets_sent).about("so far");
        d.output("packets_received", move |host| &mut of(host).packets_received).about("so far");
        d.output("packets_dropped", move |host| &mut of(host).packets_dropped)
            .about("of those received: malformed, oversized, foreign, stale or far in the future");
    }

    pub(crate) fn subscribe(&mut self, time: Time, topic: &str) {
        self.send.push(time, Request::Subscribe(topic.into()));
    }

    pub(crate) fn unsubscribe(&mut self, time: Time, topic: &str) {
        self.send.push(time, Request::Unsubscribe(topic.into()));
    }

    pub(crate) fn publish(&mut self, time: Time, packet: Packet) {
        (self.packets_sent, self.bytes_sent) = (self.packets_sent + 1, self.bytes_sent + packet.bytes.len() as i64);
        self.send.push(time, Request::Publish(packet));
    }

    /// Hands over what has come for this step, and when it arrived. `read` says whether it had a use for the bytes.
    pub(crate) fn read<E>(&mut self, mut read: impl FnMut(&[u8], Time) -> Result<bool, E>) -> Result<(), E> {
        for Event { time, value: packet, .. } in self.receive.iter() {
            self.packets_received += 1;
            self.bytes_received += packet.bytes.len() as i64;
            self.packets_dropped += i64::from(!read(&packet.bytes, *time)?);
        }
        Ok(())
    }
}

/// For after the run's stop, when no link carries anything.
#[cfg(feature = "zenoh")]
impl Socket {
    pub(crate) fn hand_in(&mut self, arrivals: Events<Packet>) {
        self.receive = arrivals;
    }

    pub(crate) fn take_requests(&mut self) -> Events<Request> {
        std::mem::take(&mut self.send)
    }
}
