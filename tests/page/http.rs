//! Plain HTTP to a page's address, which goes from its host to its secret, and a forwarded port.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// The host and the port.
pub(crate) fn authority(address: &str) -> &str {
    address.split_once('/').unwrap().0
}

pub(crate) fn port(address: &str) -> &str {
    authority(address).split_once(':').unwrap().1
}

pub(crate) fn secret(address: &str) -> &str {
    address.split_once('/').unwrap().1
}

/// The status of the answer to a `request` such as `GET /`.
pub(crate) fn status_of(address: &str, request: &str, headers: &str, body: &[u8]) -> u16 {
    let mut stream = TcpStream::connect(authority(address)).unwrap();
    let head = format!("{request} HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n", body.len());
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    BufReader::new(stream).lines().next().unwrap().unwrap()[9..12].parse().unwrap()
}

pub(crate) fn get(address: &str, file: &str) -> u16 {
    status_of(address, &format!("GET /{}/{file}", secret(address)), &format!("Host: {}", authority(address)), &[])
}

/// As the page sends a file that is dropped on it. The answer comes once that has been dealt with.
pub(crate) fn upload(address: &str, name: &str, bytes: &[u8]) {
    let request = format!("PUT /{}/files/{name}", secret(address));
    assert_eq!(status_of(address, &request, &format!("Host: {}", authority(address)), bytes), 200, "{name}");
}

/// Another port that leads to a page, as `ssh -L` makes one.
pub(crate) struct Forward {
    pub(crate) address: String,
    /// None while it is down.
    connections: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Forward {
    pub(crate) fn to(address: &str) -> Self {
        let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), authority(address).to_string());
        let address = format!("{}/{}", listener.local_addr().unwrap(), secret(address));
        let connections = Arc::new(Mutex::new(Some(Vec::new())));
        let shared = connections.clone();
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let (Some(open), Ok(far)) = (&mut *shared.lock().unwrap(), TcpStream::connect(&target)) else {
                    continue;
                };
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    thread::spawn(move || (io::copy(&mut from, &mut to).ok(), to.shutdown(Shutdown::Both)));
                }
                open.push(near);
            }
        });
        Self { address, connections }
    }

    pub(crate) fn set_up(&self, is_up: bool) {
        let before = std::mem::replace(&mut *self.connections.lock().unwrap(), is_up.then(Vec::new));
        before.into_iter().flatten().for_each(|stream| _ = stream.shutdown(Shutdown::Both));
    }
}
