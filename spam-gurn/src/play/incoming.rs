//! What comes to the player from other threads.

use super::authoring::Update;
use super::tab::Tab;

pub(super) enum Incoming {
    Tab(Box<Tab>),
    Update(Update),
}
