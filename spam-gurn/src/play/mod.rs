//! A scene in the browser.
//!
//! The player runs the simulation on its own thread and never waits for a page. It leaves what it
//! has in a feed, from which each connection takes as much as it can keep up with.
//!
//! ```text
//! page ◀── server ◀── feed ◀──── player ──▶ simulation
//!      ──▶        ──▶ requests ─▶
//! ```

mod feed;
mod pacer;
mod player;
mod server;

pub(crate) use player::Player;
pub(crate) use server::serve;
