use mcprove_engine::Error;
use serde_json::json;

use super::by_hand::ask;
use crate::args::{ServerArgs, ShowArgs};
use crate::exit::Exit;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The resource's URI
    uri: String,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    show: ShowArgs,
}

impl Args {
    pub(super) async fn run(self) -> Result<Exit, Error> {
        ask(&self.server, &self.show, "resources/read", json!({"uri": self.uri})).await
    }
}
