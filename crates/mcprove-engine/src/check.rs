//! The main job: probe, record, judge.

use std::collections::BTreeSet;
use std::time::Instant;

use crate::judging::{self, Material};
use crate::probes::lab::Lab;
use crate::probes::opening::Failure;
use crate::rule::{Judge, Need};
use crate::secrets::Secrets;
use crate::{Catalog, Error, Options, Progress, Report, Rule, Target, probes, selection};

/// Applies every selected rule to a server or a saved catalog.
///
/// Dropping the future kills every process that it started.
pub async fn check(
    target: &Target,
    options: &Options,
    progress: &dyn Fn(Progress),
) -> Result<Report, Error> {
    let (started, rules) = (Instant::now(), selection::selected(options)?);
    let endpoint = match target {
        Target::Server(endpoint) => endpoint,
        Target::Catalog(path) => {
            return Ok(judging::report(
                &rules,
                Material::Saved(&Catalog::load(path)?),
                options,
                &Secrets::default(),
                started,
            ));
        }
    };
    let secrets = Secrets::of(endpoint, options.sandbox.is_none());
    let lab = Lab::new(endpoint, options, needs(&rules), progress).await?;
    let unopened = match probes::run(&lab).await {
        Ok(()) => None,
        Err(Failure::Usage(error)) => {
            return Err(Error { message: secrets.mask(&error.message), ..error });
        }
        Err(Failure::Unreachable(note) | Failure::Boot(note)) => Some(note),
    };
    let seen = lab.finish().await;
    let material =
        unopened.as_ref().map_or(Material::Live(&seen), |note| Material::Unopened(&seen, note));
    Ok(judging::report(&rules, material, options, &secrets, started))
}

fn needs(rules: &[&Rule]) -> BTreeSet<Need> {
    let of = |rule: &&Rule| match rule.judge {
        Judge::Live(needs, _) => needs,
        Judge::Catalog(_) => &[],
    };
    rules.iter().flat_map(of).copied().collect()
}
