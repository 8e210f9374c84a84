use std::path::PathBuf;

use clap::Parser;
use mcprove_engine::{Error, Options, Report, Severity, Target};
use mcprove_report::terminal;

use crate::args::{OutputArgs, RunArgs};
use crate::console::{self, Spinner};
use crate::exit::Exit;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "With no target, the report's own is used: replay only reports that you trust, as you would a script.\n\
    Any finding that is still there fails the run, unless --fail-on says otherwise."
)]
pub(crate) struct Args {
    /// A report that `check` or `fuzz` saved as JSON
    #[arg(id = "saved", value_name = "REPORT")]
    saved: PathBuf,
    /// Run only this finding (repeatable)
    #[arg(long, value_name = "ID")]
    finding: Vec<String>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// The words that a report keeps of the run that made it.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Invocation {
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    pub(super) async fn run(self) -> Result<Exit, Error> {
        let mut earlier = Report::load(&self.saved)?;
        if let Some(unknown) =
            self.finding.iter().find(|id| earlier.findings.iter().all(|finding| finding.id != **id))
        {
            return Err(Error::new(format!("{} has no finding `{unknown}`", self.saved.display()))
                .with_help("give the `id` of one of its findings"));
        }
        let (target, mut options) = self.resolve(&earlier)?;
        let names = |list: &[String], rule: &str| {
            list.iter().any(|name| rule == name || rule.split('/').next() == Some(name))
        };
        earlier.findings.retain(|finding| {
            (self.finding.is_empty() || self.finding.contains(&finding.id))
                && (options.only.is_empty() || names(&options.only, &finding.rule))
                && !names(&options.skip, &finding.rule)
        });
        if !self.run.rules.sets_fail_on() {
            options.fail_on = Some(Severity::Info);
        }
        let spinner = Spinner::start("starting");
        let report =
            mcprove_engine::replay(&earlier, &target, &options, &|progress| spinner.show(progress))
                .await?;
        drop(spinner);
        Ok(self.output.deliver(&report))
    }

    fn resolve(&self, earlier: &Report) -> Result<(Target, Options), Error> {
        if self.run.server.names_a_target() {
            return self.run.resolve();
        }
        if !self.run.server.is_empty() {
            return Err(Error::new("options for the server need the target too")
                .with_help("give the target again, or leave them out to use the report's"));
        }
        let stored = Invocation::try_parse_from(&earlier.invocation)
            .ok()
            .filter(|stored| stored.run.server.names_a_target());
        let mut stored = stored
            .ok_or_else(|| {
                Error::new(format!(
                    "{} does not say which server it is about",
                    self.saved.display()
                ))
                .with_help("give the target after the report")
            })?
            .run;
        // Only the user can give that word, never a file.
        stored.rules.authorized = false;
        let (target, mut options) = stored.resolve()?;
        self.run.rules.apply(&mut options);
        console::tell(&terminal::aside(
            &format!("replaying against: {}", options.invocation.join(" ")),
            console::stderr_layout(),
        ));
        Ok((target, options))
    }
}
