//! The transports.

mod events;
pub(crate) mod http;
mod legacy_sse;
mod sessions;
mod socket;
mod stateless;
mod stdio;
mod streamable;

use crate::options::Transport;
use crate::server::Server;

pub(crate) async fn serve(server: &'static Server) -> Result<(), String> {
    match server.options.transport {
        Transport::Stdio => {
            stdio::serve(server).await;
            Ok(())
        }
        Transport::Http | Transport::Sse => http::serve(server).await,
    }
}
