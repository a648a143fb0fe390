//! Serving the page and its socket, to this machine's own browser alone.

use std::io;
use std::net::TcpListener;
use std::sync::mpsc::TrySendError;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Request as HttpRequest, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use serde::Serialize;
use spam_agents::Gesture;
use tokio::time::MissedTickBehavior;

use super::feed::{Cursor, Remote, Request, lock};

const FRAME: Duration = Duration::from_millis(8);
const LONGEST_MESSAGE: usize = 1024;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 12] = [
    ("/", "text/html; charset=utf-8", include_str!("../../page/index.html")),
    ("/icon.svg", "image/svg+xml", include_str!("../../page/icon.svg")),
    ("/style.css", "text/css; charset=utf-8", include_str!("../../page/style.css")),
    ("/canvas.js", SCRIPT, include_str!("../../page/canvas.js")),
    ("/connection.js", SCRIPT, include_str!("../../page/connection.js")),
    ("/controls.js", SCRIPT, include_str!("../../page/controls.js")),
    ("/gestures.js", SCRIPT, include_str!("../../page/gestures.js")),
    ("/main.js", SCRIPT, include_str!("../../page/main.js")),
    ("/plots.js", SCRIPT, include_str!("../../page/plots.js")),
    ("/sketches.js", SCRIPT, include_str!("../../page/sketches.js")),
    ("/buttons.js", SCRIPT, include_str!("../../page/buttons.js")),
    ("/stage.js", SCRIPT, include_str!("../../page/stage.js")),
];

/// Serves on a thread of its own, until the process ends.
pub(crate) fn serve(listener: TcpListener, remote: Remote) -> io::Result<()> {
    let mut router = Router::new().route("/socket", get(upgrade));
    for (path, kind, body) in FILES {
        router = router.route(path, get(([(header::CONTENT_TYPE, kind)], body)));
    }
    let router = router.with_state(remote).layer(middleware::from_fn_with_state(listener.local_addr()?.port(), guard));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    std::thread::Builder::new()
        .name("page".into())
        .spawn(move || runtime.block_on(axum::serve(listener, router).into_future()))?;
    Ok(())
}

/// Another site's page can reach a loopback port too, by a request of its own or by a name that
/// it has pointed here. The first shows in `Origin`, and the second in `Host`.
async fn guard(State(port): State<u16>, request: HttpRequest, next: Next) -> Response {
    let is_own = |value: &HeaderValue, scheme: &str| {
        let authority = value.to_str().ok().and_then(|value| value.strip_prefix(scheme)).unwrap_or_default();
        let (host, given) = authority.split_once(':').unwrap_or((authority, "80"));
        matches!(host, "127.0.0.1" | "localhost") && given.parse() == Ok(port)
    };
    let headers = request.headers();
    if !headers.get(header::HOST).is_some_and(|host| is_own(host, ""))
        || !headers.get_all(header::ORIGIN).iter().all(|origin| is_own(origin, "http://"))
    {
        return (StatusCode::FORBIDDEN, "This page answers only at its own address.\n").into_response();
    }
    let safeguards = [
        (header::CONTENT_SECURITY_POLICY, "default-src 'self'; frame-ancestors 'none'"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (safeguards, next.run(request).await).into_response()
}

async fn upgrade(State(remote): State<Remote>, socket: WebSocketUpgrade) -> Response {
    socket.max_message_size(LONGEST_MESSAGE).max_frame_size(LONGEST_MESSAGE).on_upgrade(|socket| async {
        let mut page = Page { socket, remote, undo: Vec::new() };
        page.converse().await;
        // A tab that closes must not leave a bob in the air or a key down.
        for gesture in std::mem::take(&mut page.undo) {
            page.forward(Request::Gesture(gesture)).await;
        }
    })
}

struct Page {
    socket: WebSocket,
    remote: Remote,
    /// The gestures that would end what this page has begun.
    undo: Vec<Gesture>,
}

impl Page {
    /// Until the page goes away, or says something that is no request.
    async fn converse(&mut self) -> Option<()> {
        self.send(&self.remote.welcome.clone()).await?;
        let (mut frames, mut cursor) = (tokio::time::interval(FRAME), Cursor::default());
        frames.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            tokio::select! {
                _ = frames.tick() => {
                    let update = lock(&self.remote.feed).since(&mut cursor);
                    if let Some(update) = update {
                        self.send(&update).await?;
                    }
                }
                message = self.socket.recv() => match message?.ok()? {
                    Message::Text(text) => self.forward(serde_json::from_str(&text).ok()?).await,
                    Message::Ping(_) | Message::Pong(_) => {}
                    Message::Binary(_) | Message::Close(_) => return None,
                }
            }
        }
    }

    async fn send(&mut self, message: &impl Serialize) -> Option<()> {
        self.socket.send(Message::text(serde_json::to_string(message).ok()?)).await.ok()
    }

    /// If the player is busy, this page waits. No request is dropped.
    async fn forward(&mut self, request: Request) {
        if let Request::Gesture(gesture) = request {
            self.undo.retain(|&undo| undo != gesture);
            let undo = match gesture {
                Gesture::Grab { .. } | Gesture::Pull { .. } => Some(Gesture::Release),
                Gesture::Press(key) if key.is_ascii() => Some(Gesture::Lift(key)),
                _ => None,
            };
            self.undo.extend(undo.filter(|undo| !self.undo.contains(undo)));
        }
        let arrival = Instant::now();
        while let Err(TrySendError::Full(_)) = self.remote.requests.try_send((arrival, request)) {
            tokio::time::sleep(FRAME).await;
        }
    }
}
