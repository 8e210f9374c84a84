//! Crates that a `Cargo.toml` describes.

use std::path::Path;

use serde_json::Value;

use super::{Command, Package, agreed, entries, read_toml};

const SDKS: [&str; 2] = ["rmcp", "rust-mcp-sdk"];

/// A binary in the `target` folder of the workspace that builds it.
pub(super) fn of_binary(binary: &Path) -> Option<Package> {
    let name = binary.file_stem()?.to_str()?;
    let target = binary.ancestors().skip(2).take(2).find(|folder| folder.ends_with("target"))?;
    member(target.parent()?, |folder, manifest| builds(folder, manifest, name))
}

/// `cargo run`.
pub(super) fn of_run(command: &Command) -> Option<Package> {
    let own = command.args.split(|word| word == "--").next()?;
    let own = command.with(command.program, own);
    if own.operand("")?.0 != "run" || own.option("--example").is_some() {
        return None;
    }
    let start = command.cwd.join(own.option("--manifest-path").unwrap_or(""));
    let folders = || start.ancestors().filter(|folder| folder.join("Cargo.toml").is_file());
    let nearest = folders().next()?;
    let root = folders().find(|folder| folder.join("Cargo.lock").is_file()).unwrap_or(nearest);
    member(root, |folder, manifest| match (own.option("-p --package"), own.option("--bin")) {
        (Some(name), _) => manifest["package"]["name"] == name,
        (None, Some(binary)) => builds(folder, manifest, binary),
        (None, None) => folder == nearest,
    })
}

fn builds(folder: &Path, manifest: &Value, binary: &str) -> bool {
    manifest["package"]["name"] == binary
        || manifest["bin"].as_array().into_iter().flatten().any(|bin| bin["name"] == binary)
        || folder.join(format!("src/bin/{binary}.rs")).is_file()
}

fn member(root: &Path, is_wanted: impl Fn(&Path, &Value) -> bool) -> Option<Package> {
    let workspace = &read_toml(&root.join("Cargo.toml"))?["workspace"];
    let listed = workspace["members"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let members = listed.flat_map(|member| match member.strip_suffix('*') {
        Some(parent) => entries(&root.join(parent)),
        None => vec![root.join(member)],
    });
    agreed(members.chain([root.to_owned()]).filter_map(|folder| {
        let manifest =
            read_toml(&folder.join("Cargo.toml")).filter(|own| is_wanted(&folder, own))?;
        let (name, version) =
            (manifest["package"]["name"].as_str()?, &manifest["package"]["version"]);
        let (version, stated_in) = match version["workspace"].as_bool() {
            Some(true) => (&workspace["package"]["version"], root),
            _ => (version, folder.as_path()),
        };
        Some(Package {
            name: name.into(),
            version: version.as_str()?.into(),
            source: stated_in.join("Cargo.toml").display().to_string(),
            sdks: locked_sdks(root, name),
        })
    }))
}

fn locked_sdks(root: &Path, dependent: &str) -> Vec<(String, String)> {
    let lock = read_toml(&root.join("Cargo.lock")).unwrap_or_default();
    let locked = || lock["package"].as_array().into_iter().flatten();
    let own = locked().filter(|package| package["name"] == dependent);
    own.filter_map(|package| package["dependencies"].as_array())
        .flatten()
        .filter_map(|dependency| {
            // The lock file adds the version only where it holds several.
            let mut parts = dependency.as_str()?.split(' ');
            let name = parts.next().filter(|name| SDKS.contains(name))?;
            let only = || locked().find(|package| package["name"] == name)?["version"].as_str();
            Some((name.to_owned(), parts.next().or_else(only)?.to_owned()))
        })
        .collect()
}
