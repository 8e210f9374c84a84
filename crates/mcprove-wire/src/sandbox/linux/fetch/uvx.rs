//! `uvx PACKAGE`, by way of a venv that takes only wheels.

use tokio::process::Command;

use super::{Entry, Installer, Invocation, new_folder, run};

const SWITCHES: [&str; 10] = [
    "-q",
    "--quiet",
    "-n",
    "--no-cache",
    "--isolated",
    "--refresh",
    "--no-progress",
    "--no-build",
    "-U",
    "--upgrade",
];
const OWN_OPTIONS: [&str; 5] = ["--from", "--with", "-w", "--python", "-p"];
const INSTALL_OPTIONS: [&str; 9] = [
    "--index",
    "--default-index",
    "--index-url",
    "--extra-index-url",
    "--index-strategy",
    "--find-links",
    "--prerelease",
    "--exclude-newer",
    "--constraints",
];

/// `skip` is the number of arguments before the launcher's options: two for `uv tool run`.
pub(super) async fn fetch(installer: &Installer<'_>, skip: usize) -> Result<Entry, String> {
    let with_value = [OWN_OPTIONS.as_slice(), &INSTALL_OPTIONS].concat();
    let invocation = Invocation::parse(&installer.launch.args[skip..], &SWITCHES, &with_value)?;
    // Like uvx, heed no settings in the working directory. So uv runs elsewhere, and local paths are made absolute.
    let absolute = |value: &str| {
        let path = installer.cwd.join(value);
        let is_path = (value.contains('/') || value.contains('.')) && path.exists();
        if is_path { path.display().to_string() } else { value.to_owned() }
    };
    let package =
        requirement(&absolute(invocation.values(&["--from"]).pop().unwrap_or(invocation.target)));
    let folder = new_folder()?;
    let python = folder.path().join("bin/python");

    let mut venv = installer.tool("uv")?;
    venv.current_dir("/").args(["venv", "--quiet", "--no-project"]).arg(folder.path());
    run(venv.args(
        invocation
            .values(&["--python", "-p"])
            .pop()
            .map(|version| format!("--python={}", absolute(version))),
    ))
    .await?;
    // Found now, because a wheel can replace anything in the venv.
    let base_python =
        python.canonicalize().map_err(|error| format!("{}: {error}", python.display()))?;

    let mut install = installer.tool("uv")?;
    // uv's own bytecode step starts the venv's Python, which would run the packages' .pth files.
    install
        .args(["pip", "install", "--quiet", "--no-build", "--no-compile-bytecode", "--python"])
        .arg(&python);
    let options = invocation.options.iter().filter(|(name, _)| INSTALL_OPTIONS.contains(name));
    install
        .current_dir("/")
        .args(options.map(|(name, value)| format!("{name}={}", absolute(value))));
    install.arg("--").arg(package);
    run(install
        .args(invocation.values(&["--with", "-w"]).into_iter().flat_map(split_list).map(absolute)))
    .await?;

    let command = command_name(invocation.target);
    let program = folder.path().join("bin").join(command);
    if !program.is_file() {
        return Err(format!(
            "the package has no command named {command}; choose one with `uvx --from PACKAGE COMMAND`"
        ));
    }
    // A cell cannot cache bytecode, so each would compile everything again. Files that do not compile are no matter.
    let mut compile = Command::new(base_python);
    let _ = run(compile
        .args(["-I", "-S", "-m", "compileall", "-qq", "-j0"])
        .arg(folder.path().join("lib")))
    .await;
    Ok(Entry { program, launcher_arguments: skip + invocation.length, folder: Some(folder) })
}

/// Rewrites uvx's `name@version` and `name@latest` as pip requirements.
fn requirement(spec: &str) -> String {
    match spec.split_once('@').filter(|_| !spec.contains('/')) {
        Some((name, "latest")) => name.to_owned(),
        Some((name, version)) => format!("{name}=={version}"),
        None => spec.to_owned(),
    }
}

fn command_name(spec: &str) -> &str {
    spec.split(['@', '[', '=', '<', '>', '~', '!']).next().unwrap_or(spec)
}

/// `a,b` is two packages, but `a>=1,<2` and `a[x,y]` are one.
fn split_list(list: &str) -> Vec<&str> {
    if list.contains(['[', '<', '>', '!']) { vec![list] } else { list.split(',').collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_gives_the_requirement_and_the_command() {
        for (target, wanted) in [
            ("notes", "notes"),
            ("notes@latest", "notes"),
            ("notes[cli]@1.2", "notes[cli]==1.2"),
            ("notes>=2", "notes>=2"),
        ] {
            assert_eq!((requirement(target).as_str(), command_name(target)), (wanted, "notes"));
        }
    }
}
