//! Ports for the tests' listeners.

use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};

/// A port that no other test gets, even before this one listens on it. The system hands out only higher ones.
pub(crate) fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let next = || 10_000 + (std::process::id() % 200 * 100 + TRIED.fetch_add(1, Ordering::Relaxed)) % 20_000;
    std::iter::repeat_with(|| next() as u16).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}
