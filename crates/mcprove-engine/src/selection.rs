//! Which rules a run applies.

use crate::{Error, Options, Rule, rules};

pub(crate) fn selected(options: &Options) -> Result<Vec<&'static Rule>, Error> {
    let names = |rule: &Rule, name: &String| rule.id == name || rule.family() == name;
    let mut given = options.only.iter().chain(&options.skip).chain(options.severities.keys());
    if let Some(unknown) = given.find(|name| !rules().any(|rule| names(rule, name))) {
        return Err(Error::new(format!("there is no rule or family `{unknown}`"))
            .with_help("`mcprove rules` lists them"));
    }
    let selected: Vec<&Rule> = rules()
        .filter(|rule| options.only.is_empty() || options.only.iter().any(|name| names(rule, name)))
        .filter(|rule| !options.skip.iter().any(|name| names(rule, name)))
        // A rule that is asked for by its id runs even if the config turns it off.
        .filter(|rule| {
            options.severities.get(rule.id) != Some(&None)
                || options.only.iter().any(|name| name == rule.id)
        })
        .collect();
    if selected.is_empty() {
        return Err(Error::new("no rule is left to check").with_help("loosen --only or --skip"));
    }
    Ok(selected)
}
