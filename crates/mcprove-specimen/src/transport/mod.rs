//! The transports.

mod stdio;

use crate::options::Transport;
use crate::server::Server;

pub(crate) async fn serve(server: &'static Server) -> Result<(), String> {
    match server.options.transport {
        Transport::Stdio => {
            stdio::serve(server).await;
            Ok(())
        }
        other => Err(format!("this build does not serve --transport {other}")),
    }
}
