use mcprove_engine::{Error, rules};
use mcprove_report::{Format, json, terminal};
use serde_json::json;

use crate::args::ShowArgs;
use crate::exit::Exit;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    show: ShowArgs,
}

impl Args {
    pub(super) fn run(self) -> Result<Exit, Error> {
        let rules: Vec<_> = rules().collect();
        self.show.show(|format, layout| match format {
            Format::Terminal => terminal::rules(&rules, layout),
            Format::Json => {
                let entries = rules.iter().map(|rule| {
                    json!({"id": rule.id, "severity": rule.severity, "summary": rule.summary, "requirements": rule.requirements})
                });
                json::document(&entries.collect::<Vec<_>>())
            }
        })?;
        Ok(Exit::Pass)
    }
}
