//! The loopback address to which the browser brings the authorization response.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::Error;
use crate::hub::lock;

const PATH: &str = "/callback";
const MAX_CONNECTIONS: usize = 64;

type Parameters = HashMap<String, String>;

pub(super) struct Callback {
    listener: TcpListener,
    pub uri: String,
}

impl Callback {
    /// Port 0 picks a free one.
    pub(super) async fn listen(port: u16) -> Result<Self, Error> {
        let cannot = |error| Error::local(format!("cannot listen on 127.0.0.1:{port}: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(cannot)?;
        let uri = format!("http://{}{PATH}", listener.local_addr().map_err(cannot)?);
        Ok(Self { listener, uri })
    }

    /// The first response that has `state`. Any page can send the browser here, so others are turned away.
    pub(super) async fn response(&self, state: &str) -> Parameters {
        // Browsers open connections that they never use, so several are served at once.
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                Ok((stream, _)) = self.listener.accept(), if connections.len() < MAX_CONNECTIONS => {
                    connections.spawn(serve(stream, state.to_owned()));
                }
                Some(served) = connections.join_next() => {
                    if let Ok(Some(parameters)) = served {
                        return parameters;
                    }
                }
                else => tokio::time::sleep(std::time::Duration::from_millis(50)).await,
            }
        }
    }
}

async fn serve(stream: TcpStream, state: String) -> Option<Parameters> {
    let received = Arc::new(Mutex::new(None));
    let service = service_fn(|request: hyper::Request<_>| {
        let query = request.uri().query().unwrap_or("").as_bytes();
        let parameters: Parameters = url::form_urlencoded::parse(query).into_owned().collect();
        let (status, text) =
            if request.uri().path() == PATH && parameters.get("state") == Some(&state) {
                *lock(&received) = Some(parameters);
                (
                    StatusCode::OK,
                    "mcprove has the answer. Close this tab and go back to the terminal.\n",
                )
            } else {
                (StatusCode::BAD_REQUEST, "This is not the sign-in that mcprove is waiting for.\n")
            };
        let mut response = Response::new(Full::new(Bytes::from_static(text.as_bytes())));
        *response.status_mut() = status;
        let plain = hyper::header::HeaderValue::from_static("text/plain");
        response.headers_mut().insert(hyper::header::CONTENT_TYPE, plain);
        std::future::ready(Ok::<_, Infallible>(response))
    });
    let _ = http1::Builder::new()
        .keep_alive(false)
        .serve_connection(TokioIo::new(stream), service)
        .await;
    lock(&received).take()
}
