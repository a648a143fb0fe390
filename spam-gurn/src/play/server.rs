//! Serving the page and its socket, to this machine's own browser alone.

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Sender, SyncSender, TrySendError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Bytes;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{DefaultBodyLimit, Path, RawQuery, State};
use axum::http::{StatusCode, header};
use axum::middleware;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, put};
use axum::serve::ListenerExt;
use tokio::sync::{mpsc, oneshot, watch};

use super::access::{self, Access};
use super::assets::{FILES, media_type};
use super::authoring::Job;
use super::broadcast::Broadcast;
use super::incoming::Incoming;
use super::lock;
use super::message::ToPage;
use super::questions::Questions;
use super::request::{Received, Request};
use super::tab::{Tab, WatchSlot, replier};
use crate::files::LARGEST_DATA;
use crate::report::Report;

/// SPAM on a telephone's keys.
const PORT: u16 = 7726;
const LONGEST_MESSAGE: usize = 64 << 10;

/// The server's end of a player.
#[derive(Clone)]
pub(crate) struct PlayerHandle {
    pub(super) broadcast: watch::Receiver<Broadcast>,
    pub(super) questions: Arc<Questions>,
    pub(super) incoming: Sender<Incoming>,
    pub(super) requests: SyncSender<Received>,
    /// For the loader.
    pub(super) jobs: Sender<Job>,
}

/// On this `port` of the loopback address, or else on the usual one or any that is free.
pub(crate) fn listen(port: Option<u16>) -> Result<TcpListener, Report> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    port.map_or_else(|| bind(PORT).or_else(|_| bind(0)), bind).map_err(|cause| {
        let help = "with no port named, a free one is taken".into();
        Report::plain(format_args!("cannot listen on port {}: {cause}", port.unwrap_or(PORT)), Some(help))
    })
}

/// It stops serving when it is dropped.
pub(crate) struct Server {
    /// With the secret.
    pub(crate) address: String,
    /// It leads there once. That suits a browser's command line, which other users can read.
    pub(crate) launch_address: String,
    _stop: oneshot::Sender<()>,
}

/// Serves on a thread of its own. The `editors` are users' modules, by name.
pub(crate) fn serve(
    listener: TcpListener,
    handle: PlayerHandle,
    editors: &BTreeMap<String, String>,
) -> io::Result<Server> {
    let (access, root) = (Arc::new(Access::new()?), format!("http://{}", listener.local_addr()?));
    let path = |name: &str| format!("/{}/{}", access.secret, name.trim_end_matches("index.html"));
    let mut router = Router::new()
        .route(&path("socket"), get(upgrade))
        .route(&path("models/{id}/{uri}"), get(model_file))
        .route(&path("files/{name}"), put(dropped_file).layer(DefaultBodyLimit::max(LARGEST_DATA as usize)));
    let own = editors.iter().map(|(name, code)| (format!("editors/{name}.js"), code.clone()));
    for (name, body) in FILES.iter().map(|&(name, body)| (name.into(), body.into())).chain(own) {
        router = router.route(&path(&name), get(([(header::CONTENT_TYPE, media_type(&name))], body)));
    }
    let router = router.with_state(handle).layer(middleware::from_fn_with_state(access.clone(), access::check));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let (stop, stopped) = oneshot::channel();
    runtime.spawn(axum::serve(listener, router).into_future());
    std::thread::Builder::new().name("page".into()).spawn(move || runtime.block_on(stopped))?;
    Ok(Server {
        address: format!("{root}{}", path("")),
        launch_address: format!("{root}/{}", access.ticket),
        _stop: stop,
    })
}

/// A file that was dropped on the page. The query `trusted` is the person's yes to its code.
async fn dropped_file(
    State(handle): State<PlayerHandle>,
    Path(name): Path<String>,
    RawQuery(query): RawQuery,
    body: Bytes,
) -> String {
    let (reply, replied) = oneshot::channel();
    handle
        .jobs
        .send(Job::Drop { name, bytes: body.into(), is_trusted: query.as_deref() == Some("trusted"), reply })
        .ok();
    ToPage::from(replied.await.unwrap_or(Err("spam has ended".into()))).to_json()
}

/// A file of one of the open scene's models, by its URI after a `~`. Only what was read with the scene is given.
async fn model_file(State(handle): State<PlayerHandle>, Path((id, uri)): Path<(String, String)>) -> Response {
    let model = handle.broadcast.borrow().scene.models.iter().find(|model| model.id() == id).cloned();
    model
        .as_ref()
        .and_then(|model| model.file(uri.strip_prefix('~')?))
        .map(<[u8]>::to_vec)
        .ok_or(StatusCode::NOT_FOUND)
        .into_response()
}

async fn upgrade(State(handle): State<PlayerHandle>, socket: WebSocketUpgrade) -> Response {
    static TABS: AtomicU64 = AtomicU64::new(0);
    socket.max_message_size(LONGEST_MESSAGE).max_frame_size(LONGEST_MESSAGE).on_upgrade(|socket| async {
        let id = TABS.fetch_add(1, Ordering::Relaxed);
        Connection { id, socket, handle, slot: WatchSlot::default() }.run().await;
    })
}

struct Connection {
    id: u64,
    socket: WebSocket,
    handle: PlayerHandle,
    slot: WatchSlot,
}

impl Connection {
    /// Until the page goes away, or says something that is not a request.
    async fn run(mut self) -> Option<()> {
        let (outbox, mut outgoing) = mpsc::channel(8);
        self.handle.broadcast.wait_for(|broadcast| broadcast.scene.load > 0).await.ok()?;
        self.handle.broadcast.mark_changed();
        self.handle.incoming.send(Incoming::Tab(Tab::new(self.id, self.slot.clone(), outbox.clone()).into())).ok()?;
        loop {
            let text = tokio::select! {
                biased;
                changed = self.handle.broadcast.changed() => {
                    changed.ok()?;
                    ToPage::Broadcast(&self.handle.broadcast.borrow_and_update()).to_json()
                }
                text = outgoing.recv() => text?,
                message = self.socket.recv() => {
                    match message?.ok()? {
                        Message::Text(text) => self.route(serde_json::from_str(&text).ok()?, &outbox).await,
                        Message::Ping(_) | Message::Pong(_) => {}
                        // The next read sends the answer to it.
                        Message::Close(_) => return self.socket.recv().await.and(None),
                        Message::Binary(_) => return None,
                    }
                    continue;
                }
            };
            self.socket.send(Message::text(text)).await.ok()?;
        }
    }

    /// Passes a request on, and waits if the player is busy.
    /// While a question is open it drops the request, so that the answer can be read.
    async fn route(&mut self, request: Request, outbox: &mpsc::Sender<String>) {
        let PlayerHandle { questions, requests, jobs, .. } = &self.handle;
        let mut waiting = match request {
            Request::Watch(watch) => {
                *lock(&self.slot) = Some(watch);
                return;
            }
            Request::Answer { question, weights, lasts } => return questions.answer(question, weights, lasts),
            Request::Open(example) => return drop(jobs.send(Job::Open(example))),
            Request::Author(command) => return drop(jobs.send(Job::Command(command, replier(outbox)))),
            request => Received { tab: self.id, at: Instant::now(), request },
        };
        let is_reset = matches!(waiting.request, Request::Reset);
        if is_reset {
            questions.abandon();
        }
        while let Err(TrySendError::Full(again)) = requests.try_send(waiting) {
            if questions.is_open() && !is_reset {
                return;
            }
            waiting = again;
            tokio::time::sleep(Duration::from_millis(8)).await;
        }
    }
}
