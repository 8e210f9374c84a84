//! What both HTTP transports share: the listener, the checks on every request, and routing.

use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use serde_json::Value;
use url::Url;

use super::sessions::Sessions;
use super::{legacy_sse, socket, streamable};
use crate::auth::Authority;
use crate::faults::Switch;
use crate::options::Transport;
use crate::request;
use crate::rpc::{self, RpcError};
use crate::server::Server;

pub(super) struct Endpoint {
    idle_requests: AtomicUsize,
    pub server: &'static Server,
    pub sessions: Sessions,
    authority: Option<Authority>,
}

/// A request that is turned away before it reaches a handler.
pub(super) struct Refusal(pub StatusCode, pub RpcError);

impl Refusal {
    pub(super) fn new(status: StatusCode, message: &str) -> Self {
        let code =
            if status.is_server_error() { rpc::INTERNAL_ERROR } else { rpc::INVALID_REQUEST };
        Self(status, RpcError::new(code, message))
    }

    /// The refusal of a message, under its id if that is a request's.
    pub(super) fn of(self, message: &Value) -> Response {
        let id = &message["id"];
        if rpc::is_id(id) && !rpc::is_response(message) {
            json(self.0, &self.1.response(id))
        } else {
            self.into_response()
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        json(self.0, &self.1.response(&Value::Null))
    }
}

pub(super) async fn serve(server: &'static Server) -> Result<(), String> {
    let port = server.options.port;
    let cannot = |error| format!("cannot listen on 127.0.0.1:{port}: {error}");
    let listener = socket::bind(server).map_err(cannot)?;
    let path = if server.options.transport == Transport::Sse { "sse" } else { "mcp" };
    let scheme = if socket::wants_tls(server) { "https" } else { "http" };
    let origin = format!("{scheme}://127.0.0.1:{}", listener.local_addr().map_err(cannot)?.port());
    let endpoint: &'static Endpoint = Box::leak(Box::new(Endpoint {
        server,
        sessions: Sessions::new(server),
        authority: Authority::new(server, &origin, path),
        idle_requests: AtomicUsize::new(0),
    }));
    let app = Router::new().fallback(move |request| handle(endpoint, request));
    if socket::wants_tls(server) {
        let listener = socket::TlsListener::new(server, listener)
            .map_err(|error| format!("cannot set up TLS: {error}"))?;
        println!("{origin}/{path}");
        return axum::serve(listener, app).await.map_err(cannot);
    }
    println!("{origin}/{path}");
    // Without this, each small event of a stream waits for the one before to be acknowledged.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, app).await.map_err(cannot)
}

async fn handle(endpoint: &'static Endpoint, request: Request) -> Result<Response, Refusal> {
    let server = endpoint.server;
    if server.has(Switch::BootHang) {
        std::future::pending::<()>().await;
    }
    let (head, body) = request.into_parts();
    let headers = &head.headers;
    if !origin_is_local(headers) && !server.has(Switch::OriginAccepted) {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "This Origin is not allowed."));
    }
    let sse = server.options.transport == Transport::Sse;
    let allowed = match head.uri.path() {
        "/sse" if sse => "GET",
        legacy_sse::POST_PATH if sse => "POST",
        "/mcp" if !sse && server.newest_legacy().is_some() => "GET, POST, DELETE",
        "/mcp" if !sse => "POST",
        _ if let Some(authority) = &endpoint.authority => {
            return Ok(authority.route(&head, body).await);
        }
        _ => return Ok(StatusCode::NOT_FOUND.into_response()),
    };
    if let Some(challenge) = challenge(server, headers) {
        let refusal = Refusal::new(StatusCode::UNAUTHORIZED, "A valid bearer token is required.");
        return Ok(([(header::WWW_AUTHENTICATE, challenge)], refusal).into_response());
    }
    let method = head.method.as_str();
    let guard = |message: &Value| endpoint.authority.as_ref()?.refuse(&head, message);
    if let Some(refusal) = guard(&Value::Null).filter(|_| method != "POST") {
        return Ok(refusal);
    }
    if !allowed.split(", ").any(|known| known == method) {
        return Ok(not_allowed(allowed));
    }
    match method {
        "GET" if sse => legacy_sse::connect(endpoint),
        "GET" => streamable::get(endpoint, headers),
        "DELETE" => streamable::delete(endpoint, headers),
        _ => {
            let message = read_message(server, headers, body).await?;
            if let Some(refusal) = guard(&message) {
                return Ok(refusal);
            }
            if is_flooded(endpoint, &message) && !server.has(Switch::NoRateLimit) {
                let refusal = Refusal::new(StatusCode::TOO_MANY_REQUESTS, "Too many requests.");
                return Ok(([(header::RETRY_AFTER, "1")], refusal).into_response());
            }
            if sse {
                legacy_sse::post(endpoint, head.uri.query(), message)
            } else {
                Ok(streamable::post(endpoint, headers, message).await)
            }
        }
    }
}

fn origin_is_local(headers: &HeaderMap) -> bool {
    headers.get_all(header::ORIGIN).iter().all(|origin| {
        let url = origin.to_str().ok().and_then(|origin| Url::parse(origin).ok());
        url.is_some_and(|url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")))
    })
}

/// The `WWW-Authenticate` value for a request that may not pass.
fn challenge(server: &Server, headers: &HeaderMap) -> Option<&'static str> {
    let expected = server.options.token.as_deref()?;
    let given = text(headers, "authorization").and_then(|value| value.split_once(' '));
    match given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        Some((_, token)) if token.trim() == expected => None,
        Some(_) => Some(r#"Bearer realm="mcprove-specimen", error="invalid_token""#),
        None => Some(r#"Bearer realm="mcprove-specimen""#),
    }
}

/// Counts pings and discoveries in a row rather than in a time, so that runs do not depend on timing.
fn is_flooded(endpoint: &Endpoint, message: &Value) -> bool {
    if message["method"] != "ping" && message["method"] != "server/discover" {
        endpoint.idle_requests.store(0, Ordering::Relaxed);
    }
    endpoint.idle_requests.fetch_add(1, Ordering::Relaxed) > 100
}

async fn read_message(server: &Server, headers: &HeaderMap, body: Body) -> Result<Value, Refusal> {
    let bytes = to_bytes(body, rpc::MAX_MESSAGE).await.map_err(|_| {
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "A message may take at most 16 MiB.")
    })?;
    let media_type = text(headers, "content-type").and_then(|value| value.split(';').next());
    if !media_type.is_some_and(|name| name.trim().eq_ignore_ascii_case("application/json")) {
        let message = "The Content-Type must be application/json.";
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
    }
    request::parse(server, &bytes).map_err(|error| Refusal(StatusCode::BAD_REQUEST, error))
}

/// A header's value; `None` if it is absent or not ASCII text.
pub(crate) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

pub(crate) fn json(status: StatusCode, message: &Value) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], message.to_string()).into_response()
}

pub(super) fn not_allowed(allowed: &'static str) -> Response {
    (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, allowed)]).into_response()
}
