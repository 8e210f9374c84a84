use mcprove_engine::{Error, Options, Report, Target};

use crate::args::{OutputArgs, RunArgs};
use crate::console::Spinner;
use crate::exit::Exit;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Args {
    pub(super) async fn run(self) -> Result<Exit, Error> {
        let (target, options) = self.run.resolve()?;
        Ok(self.output.deliver(&check(&target, &options).await?))
    }
}

pub(super) async fn check(target: &Target, options: &Options) -> Result<Report, Error> {
    let spinner = Spinner::start("starting");
    mcprove_engine::check(target, options, &|progress| spinner.show(progress)).await
}
