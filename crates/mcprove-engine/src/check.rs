//! The main job: probe, record, judge.

use std::time::Instant;

use crate::judging::{self, Material};
use crate::probes::lab::Lab;
use crate::secrets::Secrets;
use crate::{Catalog, Error, Options, Progress, Report, Target, probes, selection};

/// Applies every selected rule to a server or a saved catalog.
///
/// Dropping the future kills every process that it started.
pub async fn check(
    target: &Target,
    options: &Options,
    progress: &dyn Fn(Progress),
) -> Result<Report, Error> {
    let (started, rules) = (Instant::now(), selection::selected(options)?);
    let conclude = |material: Material, secrets: &Secrets| {
        let judgement = judging::apply(&rules, material, options, secrets);
        judging::report(&rules, judgement, material, options, secrets, started)
    };
    let endpoint = match target {
        Target::Server(endpoint) => endpoint,
        Target::Catalog(path) => {
            return Ok(conclude(Material::Saved(&Catalog::load(path)?), &Secrets::default()));
        }
    };
    let needs = rules.iter().flat_map(|rule| rule.needs()).copied().collect();
    let lab = Lab::new(endpoint, options, needs, progress).await?;
    let unopened =
        probes::run(&lab).await.err().map(|failure| failure.into_note(&lab.secrets)).transpose()?;
    let (seen, secrets) = lab.finish().await;
    Ok(conclude(
        unopened.as_ref().map_or(Material::Live(&seen), |note| Material::Unopened(&seen, note)),
        &secrets,
    ))
}
