//! `npx PACKAGE`, by way of `npm install --ignore-scripts`.

use std::path::Path;

use serde_json::Value;

use super::{Entry, Installer, Invocation, new_folder, run};

const SWITCHES: [&str; 9] = [
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "-s",
    "--silent",
    "--prefer-online",
    "--prefer-offline",
    "--ignore-scripts",
];
const WITH_VALUE: [&str; 4] = ["-p", "--package", "--registry", "--loglevel"];

pub(super) async fn fetch(installer: &Installer<'_>) -> Result<Entry, String> {
    let invocation = Invocation::parse(&installer.launch.args, &SWITCHES, &WITH_VALUE)?;
    let launcher_arguments = invocation.length;
    let named_packages = invocation.values(&["-p", "--package"]);
    let target = invocation.target;
    if named_packages.is_empty() && is_from_registry(target) {
        // Like npx, prefer what the project has installed.
        let local = installer.cwd.ancestors().find_map(|project| {
            let command = command_of(project, target).unwrap_or_else(|_| target.to_owned());
            Some(project.join("node_modules/.bin").join(command))
                .filter(|program| program.is_file())
        });
        if let Some(program) = local {
            return Ok(Entry { program, launcher_arguments, folder: None });
        }
    }

    let packages = if named_packages.is_empty() { vec![target] } else { named_packages.clone() };
    if let Some(source) =
        packages.iter().find(|spec| !is_from_registry(spec) && !spec.ends_with(".tgz"))
    {
        return Err(format!(
            "installing {source} from source would run its code outside the sandbox"
        ));
    }
    let folder = new_folder()?;
    let mut npm = installer.tool("npm")?;
    // npm builds git dependencies even with --ignore-scripts, so it gets no git.
    npm.args([
        "install",
        "--ignore-scripts",
        "--git=false",
        "--no-audit",
        "--no-fund",
        "--save",
        "--loglevel=error",
    ]);
    npm.env("npm_config_ignore_scripts", "true").env("npm_config_allow_git", "none");
    npm.args(
        invocation.values(&["--registry"]).pop().map(|registry| format!("--registry={registry}")),
    );
    npm.arg("--prefix").arg(folder.path()).arg("--").args(packages);
    run(&mut npm).await?;

    let command = if named_packages.is_empty() {
        let manifest = manifest(folder.path());
        let name = manifest["dependencies"].as_object().and_then(|names| names.keys().next());
        command_of(folder.path(), name.ok_or("npm installed nothing")?)?
    } else {
        target.to_owned()
    };
    let program = folder.path().join("node_modules/.bin").join(&command);
    if !program.is_file() {
        return Err(format!("the package has no command named {command}"));
    }
    Ok(Entry { program, launcher_arguments, folder: Some(folder) })
}

/// `name`, `@scope/name`, and either with `@version`; not a path, a URL or `owner/repository`.
fn is_from_registry(spec: &str) -> bool {
    let slashes = spec.matches('/').count();
    !spec.starts_with(['.', '~'])
        && !spec.contains(':')
        && !spec.contains("@.")
        && slashes == usize::from(spec.starts_with('@'))
}

fn manifest(package: &Path) -> Value {
    let text = std::fs::read(package.join("package.json")).unwrap_or_default();
    serde_json::from_slice(&text).unwrap_or_default()
}

fn command_of(project: &Path, package: &str) -> Result<String, String> {
    default_command(package, &manifest(&project.join("node_modules").join(package))["bin"])
}

/// npx runs a package's only command, else the one that is named after it.
fn default_command(package: &str, bin: &Value) -> Result<String, String> {
    let unscoped = package.rsplit('/').next().unwrap_or(package);
    if bin.is_string() || bin.get(unscoped).is_some() {
        return Ok(unscoped.to_owned());
    }
    let commands: Vec<_> = bin.as_object().into_iter().flatten().collect();
    match commands.first() {
        // npm links a command under the last part of its name.
        Some((name, file)) if commands.iter().all(|(_, other)| other == file) => {
            Ok(name.rsplit('/').next().unwrap_or(name).to_owned())
        }
        Some(_) => Err(format!(
            "{package} has several commands; choose one with `npx --package {package} COMMAND`"
        )),
        None => Err(format!("{package} has no command")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_registry_names_count_as_prebuilt() {
        assert!(["notes", "notes@1.2", "@acme/notes@latest"].into_iter().all(is_from_registry));
        assert!(
            ![".", "/srv/notes", "acme/notes", "github:acme/notes", "notes@.."]
                .into_iter()
                .any(is_from_registry)
        );
    }

    #[test]
    fn the_command_is_chosen_as_npx_does() {
        assert_eq!(default_command("@acme/notes", &json!("cli.js")).unwrap(), "notes");
        assert_eq!(default_command("notes", &json!({"serve": "a.js"})).unwrap(), "serve");
        assert_eq!(
            default_command("notes", &json!({"serve": "a.js", "notes": "b.js"})).unwrap(),
            "notes"
        );
        assert!(default_command("notes", &json!({"a": "a.js", "b": "b.js"})).is_err());
    }
}
