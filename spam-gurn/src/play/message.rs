//! What a page is told, besides its frames.

use serde::Serialize;

use super::authoring::Reply;
use super::broadcast::Broadcast;
use crate::syntax::Path;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(super) enum ToPage<'a> {
    Broadcast(&'a Broadcast),
    /// Why a request was not carried out.
    Refusal(String),
    /// Where a command has added a part to the text, if it has.
    Added(Option<Path>),
    /// A file to download.
    File {
        name: &'a str,
        text: String,
    },
}

impl ToPage<'_> {
    pub(super) fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every message has a form in JSON")
    }
}

impl From<Reply> for ToPage<'_> {
    fn from(reply: Reply) -> Self {
        reply.map_or_else(Self::Refusal, Self::Added)
    }
}
