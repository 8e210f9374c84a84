use mcprove_engine::Error;
use serde_json::json;

use super::by_hand::{arguments, ask};
use crate::args::{ServerArgs, ShowArgs};
use crate::exit::Exit;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The tool's name. It is called whether or not it writes
    tool: String,
    /// The arguments: a JSON object, or @FILE
    #[arg(long, value_name = "JSON", default_value = "{}")]
    args: String,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    show: ShowArgs,
}

impl Args {
    pub(super) async fn run(self) -> Result<Exit, Error> {
        let params = json!({"name": self.tool, "arguments": arguments(&self.args)?});
        ask(&self.server, &self.show, "tools/call", params).await
    }
}
