//! One connection from the server: find out what it speaks, record it, and answer as the mode says.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::LazyConfigAcceptor;

use super::{StandIn, answer};
use crate::upstream::{Contact, HttpRequest, Mode};

const MAX_HEAD_BYTES: usize = 64 * 1024;
const MAX_BODY_BYTES: usize = 64 * 1024;
/// How long a client may take to say its first word.
const GREETING_WAIT: Duration = Duration::from_secs(3);
/// How long a handshake or an upload may take.
const TRANSFER_WAIT: Duration = Duration::from_secs(10);
/// FTP, SSH, SMTP, POP, IMAP, MySQL and NATS clients wait to be greeted, so there is no first word to wait for.
const SERVER_SPEAKS_FIRST: [u16; 8] = [21, 22, 25, 110, 143, 587, 3306, 4222];
const TLS_HANDSHAKE: u8 = 0x16;

struct Connection<'a> {
    stand_in: &'a StandIn,
    host: String,
    port: u16,
    recorded: AtomicBool,
}

pub(super) async fn serve(mut stream: TcpStream, stand_in: &StandIn) {
    // A redirected connection remembers where it was going; any other arrived where it was going.
    let original = rustix::net::sockopt::ip_original_dst(&stream).map(Into::into);
    let Ok(destination) = original.or_else(|_| stream.local_addr()) else { return };
    let host =
        stand_in.names.name_of(destination.ip()).unwrap_or_else(|| destination.ip().to_string());
    let connection =
        Connection { stand_in, host, port: destination.port(), recorded: AtomicBool::new(false) };
    let _ = stream.set_nodelay(true);
    if connection.answer(&mut stream).await.is_some() {
        return;
    }
    connection.record_unanswered();
    let mut sink = tokio::io::sink();
    tokio::select! {
        _ = connection.mode_after_silence() => {}
        _ = tokio::io::copy(&mut stream, &mut sink) => {}
    }
    // Closing now sends a reset.
    let _ = stream.set_zero_linger();
}

impl Connection<'_> {
    /// `Some` if an HTTP request was answered.
    async fn answer(&self, stream: &mut TcpStream) -> Option<()> {
        if SERVER_SPEAKS_FIRST.contains(&self.port) {
            return None;
        }
        let is_refusing = || *self.stand_in.upstream.mode.borrow() == Mode::Refuse;
        if is_refusing() {
            self.record_unanswered();
        }
        // Even a refusal waits for the first byte: Node's fetch never settles if it is reset before it has written.
        let mut first = [0];
        timeout(GREETING_WAIT, stream.peek(&mut first)).await.ok()?.ok()?;
        if is_refusing() {
            return None;
        }
        if first[0] != TLS_HANDSHAKE {
            return self.answer_http(stream, false).await;
        }
        let handshake = async {
            let start =
                LazyConfigAcceptor::new(rustls::server::Acceptor::default(), stream).await.ok()?;
            let config = self
                .stand_in
                .authority
                .config_for(start.client_hello().server_name().unwrap_or(&self.host));
            start.into_stream(config.ok()?).await.ok()
        };
        self.answer_http(timeout(TRANSFER_WAIT, handshake).await.ok()??, true).await
    }

    async fn answer_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        tls: bool,
    ) -> Option<()> {
        let mut stream = BufReader::new(stream);
        if !starts_like_http(timeout(GREETING_WAIT, stream.fill_buf()).await.ok()?.ok()?) {
            return None;
        }
        let service = hyper::service::service_fn(|request| self.respond(request, tls));
        // One request a connection, so that what a call meets does not depend on the calls before it.
        let mut builder = http1::Builder::new();
        builder.keep_alive(false).max_buf_size(MAX_HEAD_BYTES);
        builder.serve_connection(TokioIo::new(stream), service).await.ok()
    }

    async fn respond(
        &self,
        request: Request<Incoming>,
        tls: bool,
    ) -> io::Result<Response<Full<Bytes>>> {
        let (head, mut incoming) = request.into_parts();
        let mut body = Vec::new();
        // All of it is read, or the client could see a broken upload in place of the answer.
        let upload = async {
            while let Some(Ok(frame)) = incoming.frame().await {
                let data = frame.into_data().unwrap_or_default();
                body.extend(&data[..data.len().min(MAX_BODY_BYTES - body.len())]);
            }
        };
        let _ = timeout(TRANSFER_WAIT, upload).await;
        let named = head.headers.get(hyper::header::HOST).and_then(|host| host.to_str().ok());
        let named = named.and_then(|host| host.parse::<hyper::http::uri::Authority>().ok());
        let headers = head.headers.iter();
        self.record(Contact::Request(HttpRequest {
            tls,
            host: named
                .map_or_else(|| self.host.clone(), |authority| authority.host().to_lowercase()),
            port: self.port,
            method: head.method.to_string(),
            target: head.uri.to_string(),
            headers: headers
                .map(|(name, value)| {
                    (name.to_string(), String::from_utf8_lossy(value.as_ref()).into())
                })
                .collect(),
            body,
        }));
        answer::response(&self.mode_after_silence().await)
            .ok_or_else(|| io::ErrorKind::ConnectionReset.into())
    }

    async fn mode_after_silence(&self) -> Mode {
        let mut modes = self.stand_in.upstream.mode.subscribe();
        modes.wait_for(|mode| *mode != Mode::Silent).await.map_or(Mode::Refuse, |mode| mode.clone())
    }

    fn record(&self, contact: Contact) {
        self.recorded.store(true, Ordering::Relaxed);
        self.stand_in.upstream.record(contact);
    }

    fn record_unanswered(&self) {
        if !self.recorded.load(Ordering::Relaxed) {
            self.record(Contact::Connection { host: Some(self.host.clone()), port: self.port });
        }
    }
}

fn starts_like_http(bytes: &[u8]) -> bool {
    let method = bytes.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    let is_http2 = bytes.starts_with(b"PRI ");
    method > 0 && !is_http2 && matches!(bytes.get(method), None | Some(b' '))
}
