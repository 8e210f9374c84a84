//! Packages that a `package.json` describes.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::Value;

use super::{Command, Package, agreed, entries, is_product_of, read, speaks_of_mcp};
use crate::prose::among;

const SDKS: [&str; 4] =
    ["@modelcontextprotocol/sdk", "@modelcontextprotocol/server", "fastmcp", "mcp-framework"];
const EXTENSIONS: &str = "js mjs cjs ts mts cts";

pub(super) fn is_script(file: &Path) -> bool {
    let mut start = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(64).read_to_end(&mut start));
    has_script_extension(file) || start.starts_with(b"#!") && start.windows(4).any(|w| w == b"node")
}

fn has_script_extension(file: &Path) -> bool {
    file.extension().and_then(|ending| ending.to_str()).is_some_and(|end| among(end, EXTENSIONS))
}

/// `node SCRIPT`, `bun run SCRIPT` and the like.
pub(super) fn of_script(command: &Command) -> Option<Package> {
    let valued = "-r --require --import --loader --experimental-loader --env-file --tsconfig \
        --config -e --eval --registry --loglevel";
    let (word, rest) = command.operand(valued)?;
    // In the sandbox, the arguments of `npx tsx` still begin with the runner's name.
    if among(word.split('@').next()?, "run watch tsx ts-node") {
        return of_script(&command.with(command.program, rest));
    }
    let path = command.cwd.join(word).canonicalize().ok()?;
    if path.is_dir() { at(&path) } else { of_file(&path) }
}

/// The nearest named package above a script, if the script is its work.
pub(super) fn of_file(file: &Path) -> Option<Package> {
    let mut folders = file.ancestors().skip(1).take_while(|up| !up.ends_with("node_modules"));
    let (folder, manifest) = folders.find_map(|folder| {
        Some((folder, manifest(folder))).filter(|(_, manifest)| manifest["name"].is_string())
    })?;
    let commands = manifest["bin"].as_object().into_iter().flat_map(|bins| bins.values());
    let is_entry = (commands.chain([&manifest["bin"], &manifest["main"]]))
        .filter_map(Value::as_str)
        .any(|entry| folder.join(entry).canonicalize().is_ok_and(|entry| entry == file));
    let dependencies = manifest["dependencies"].as_object().into_iter().flat_map(|all| all.keys());
    let is_server =
        dependencies.map(String::as_str).chain(manifest["name"].as_str()).any(speaks_of_mcp);
    at(folder).filter(|_| is_entry || is_server && is_product_of(folder, file))
}

/// `npx PACKAGE` outside the sandbox: the project's copy, else what the caches agree on.
pub(super) fn of_npx(command: &Command) -> Option<Package> {
    let (target, rest) = command.operand("-p --package --registry --loglevel --cache")?;
    if among(target.split('@').next()?, "tsx ts-node") {
        return of_script(&command.with(command.program, rest));
    }
    let own = command.with(command.program, &command.args[..command.args.len() - rest.len()]);
    let spec = own.option("-p --package").unwrap_or(target);
    if spec.starts_with(['.', '/']) {
        return at(&command.cwd.join(spec));
    }
    let (name, wanted) = match spec.rsplit_once('@') {
        Some((name, wanted)) if !name.is_empty() => (name, Some(wanted)),
        _ => (spec, None),
    };
    let installed = |project: &Path| at(&project.join("node_modules").join(name));
    if wanted.is_none() {
        let local = command.cwd.ancestors().find_map(|project| {
            let bin = project.join("node_modules/.bin").join(name).canonicalize();
            (at(project).filter(|own| own.name == name))
                .or_else(|| installed(project))
                .or_else(|| of_file(&bin.ok()?))
        });
        if local.is_some() {
            return local;
        }
    }
    let cache = (own.option("--cache").map(|cache| command.cwd.join(cache)))
        .or_else(|| command.folder("npm_config_cache"))
        .or_else(|| command.folder("NPM_CONFIG_CACHE"))
        .or_else(|| Some(command.folder("HOME")?.join(".npm")))?;
    let mut projects = entries(&cache.join("_npx"));
    projects.extend(command.program.ancestors().nth(2).map(|prefix| prefix.join("lib")));
    let copies: Vec<_> = projects.iter().filter_map(|project| installed(project)).collect();
    let is_pinned = copies.iter().any(|copy| Some(copy.version.as_str()) == wanted);
    agreed(copies.into_iter().filter(|copy| !is_pinned || Some(copy.version.as_str()) == wanted))
}

fn manifest(folder: &Path) -> Value {
    read(&folder.join("package.json"))
        .and_then(|text| serde_json::from_str(text.trim_start_matches('\u{feff}')).ok())
        .unwrap_or_default()
}

fn at(folder: &Path) -> Option<Package> {
    let own = manifest(folder);
    let (name, version) = (own["name"].as_str()?, own["version"].as_str()?);
    let folder = folder.canonicalize().ok()?;
    let sdks = SDKS.into_iter().filter_map(|sdk| {
        folder.ancestors().find_map(|up| {
            let installed = manifest(&up.join("node_modules").join(sdk));
            Some((sdk.to_owned(), installed["version"].as_str()?.to_owned()))
        })
    });
    Some(Package {
        name: name.into(),
        version: version.into(),
        source: folder.join("package.json").display().to_string(),
        sdks: sdks.collect(),
    })
}
