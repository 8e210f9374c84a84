//! The option groups that commands share, and how they combine with `mcprove.toml`.

pub(crate) mod access;
mod credentials;
mod output;
mod rules;
mod server;
mod target;
pub(crate) mod values;

use clap::Args;
use mcprove_engine::{Catalog, Error, Options, Target};
pub(crate) use output::{OutputArgs, ShowArgs};
pub(crate) use rules::{RuleArgs, SelectionArgs};
pub(crate) use server::ServerArgs;

use crate::config::Config;

/// A target, with everything that decides what is found there.
#[derive(Args, Debug)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub(crate) server: ServerArgs,
    #[command(flatten)]
    pub(crate) rules: RuleArgs,
}

impl RunArgs {
    pub(crate) fn resolve(&self) -> Result<(Target, Options), Error> {
        let config = Config::load()?;
        let (target, mut options) = self.server.resolve(&config)?;
        self.rules.apply(&mut options);
        options.access = access::resolve(&self.server, &config, &target, &options)?;
        for path in &self.rules.alongside {
            options.settings.alongside.push((path.display().to_string(), Catalog::load(path)?));
        }
        options.invocation = [self.rules.words(), self.server.words()].concat();
        Ok((target, options))
    }
}

/// Builds the words of a command line.
#[derive(Default)]
struct Words(Vec<String>);

impl Words {
    fn switch(&mut self, flag: &str, on: bool) {
        self.0.extend(on.then(|| flag.to_owned()));
    }

    fn each(&mut self, flag: &str, values: impl IntoIterator<Item = impl ToString>) {
        for value in values {
            match value.to_string() {
                value if value.starts_with('-') => self.0.push(format!("{flag}={value}")),
                value => self.0.extend([flag.to_owned(), value]),
            }
        }
    }
}
