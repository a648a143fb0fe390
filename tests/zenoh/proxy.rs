//! A link that can be cut.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Link {
    Up,
    /// Connections are closed at once.
    Broken,
    /// They stay open, and nothing is read from them.
    Silent,
    /// What is read is passed on after this long.
    Slow(Duration),
}

pub(crate) struct Proxy {
    port: u16,
    link: Arc<Mutex<Link>>,
}

impl Proxy {
    pub(crate) fn to(target: u16) -> Self {
        let (listener, link) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Link::Up)));
        let proxy = Self { port: listener.local_addr().unwrap().port(), link: link.clone() };
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(("127.0.0.1", target)) else { continue };
                for (from, to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)] {
                    let link = link.clone();
                    std::thread::spawn(move || carry(from, to, &link));
                }
            }
        });
        proxy
    }

    pub(crate) fn connect(&self, wait_for: usize) -> String {
        format!(r#"connect: ["tcp/127.0.0.1:{}"], wait_for: {wait_for}"#, self.port)
    }

    pub(crate) fn set(&self, link: Link) {
        *self.link.lock().unwrap() = link;
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, link: &Mutex<Link>) {
    let (state, mut bytes) = (|| *link.lock().unwrap(), vec![0; 1 << 16]);
    to.set_nodelay(true).ok();
    while let Ok(count @ 1..) = from.read(&mut bytes) {
        while state() == Link::Silent {
            std::thread::sleep(Duration::from_millis(5));
        }
        if let Link::Slow(delay) = state() {
            std::thread::sleep(delay);
        }
        if state() == Link::Broken || to.write_all(&bytes[..count]).is_err() {
            break;
        }
    }
    [from, to].iter().for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
}
