//! Who may use the page: only whoever has its address, from this machine or through a forwarded port.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use constant_time_eq::constant_time_eq;

/// The hash is that of the page's import map. A model's textures and buffers are loaded as blobs and data.
const POLICY: &str = "default-src 'self'; frame-ancestors 'none'; img-src 'self' blob: data:; connect-src 'self' blob: data:; \
    script-src 'self' 'sha256-wzksR3e11Pdn6VqkgBdQqimkRNmrM1nIGqnPHK2Tz4Y='";

pub(super) struct Access {
    /// The first part of every path. It is in no cookie, since a browser gives those to every port of a host.
    pub(super) secret: String,
    /// A path that leads to the secret one, once.
    pub(super) ticket: String,
    is_ticket_used: AtomicBool,
}

impl Access {
    pub(super) fn new() -> io::Result<Self> {
        let random = || {
            let mut bytes = [0; 16];
            getrandom::fill(&mut bytes).map_err(|cause| io::Error::other(cause.to_string()))?;
            io::Result::Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
        };
        Ok(Self { secret: random()?, ticket: random()?, is_ticket_used: false.into() })
    }
}

/// Another site's page can reach a loopback port too, by a request of its own or by a name that it has pointed here. The first shows in
/// `Origin`, and the second in `Host`. Another user of this machine can send any headers, but lacks the secret.
pub(super) async fn check(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let (headers, path) = (request.headers(), request.uri().path());
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let is_own = matches!(name, "127.0.0.1" | "localhost" | "[::1]")
        && headers.get_all(header::ORIGIN).iter().all(|origin| *origin == format!("http://{host}"));
    let first = path.split('/').nth(1).unwrap_or_default();
    let starts_with = |secret: &str| is_own && constant_time_eq(first.as_bytes(), secret.as_bytes());
    let lacks_slash = starts_with(&access.secret) && path.len() == 1 + first.len();
    if lacks_slash || (starts_with(&access.ticket) && !access.is_ticket_used.swap(true, Ordering::Relaxed)) {
        return Redirect::temporary(&format!("/{}/", access.secret)).into_response();
    }
    if !starts_with(&access.secret) {
        return (StatusCode::FORBIDDEN, "Open the whole address that spam has printed. It is new at each start.\n")
            .into_response();
    }
    let safeguards = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (safeguards, next.run(request).await).into_response()
}
