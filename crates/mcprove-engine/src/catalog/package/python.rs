//! Installed distributions, and projects that a `pyproject.toml` describes.

use std::path::{Path, PathBuf};

use super::{Command, Package, agreed, entries, is_product_of, read, read_toml, speaks_of_mcp};

const SDKS: [&str; 2] = ["mcp", "fastmcp"];
const UV_VALUED: &str = "--from --with -w --python -p --directory --project --package --extra \
    --group --env-file --index --default-index --index-url --extra-index-url --cache-dir \
    --with-editable --with-requirements --prerelease --exclude-newer --constraints";

/// The `.dist-info` folders of one environment.
struct Installed(Vec<PathBuf>);

impl Installed {
    fn under(prefix: &Path) -> Self {
        let mut libraries = entries(&prefix.join("lib"));
        libraries.retain(|library| file_name(library).starts_with("python"));
        libraries.push(prefix.join("Lib"));
        let sites = libraries
            .iter()
            .flat_map(|library| ["site-packages", "dist-packages"].map(|site| library.join(site)));
        let found = sites.flat_map(|site| entries(&site));
        Self(found.filter(|entry| file_name(entry).ends_with(".dist-info")).collect())
    }

    /// The environment of a program in its `bin` folder.
    fn beside(program: &Path) -> Self {
        program.ancestors().nth(2).map_or(Self(Vec::new()), Self::under)
    }

    fn sdks(&self) -> Vec<(String, String)> {
        let is_sdk = |info: &&PathBuf| {
            file_name(info).split_once('-').is_some_and(|(name, _)| SDKS.contains(&name))
        };
        self.0.iter().filter(is_sdk).filter_map(|info| name_and_version(info)).collect()
    }

    /// The distribution that has a matching line in one of its files.
    fn owner(&self, file: &str, matches: impl Fn(&str) -> bool) -> Option<Package> {
        let owns =
            |info: &&PathBuf| read(&info.join(file)).is_some_and(|text| text.lines().any(&matches));
        agreed(self.0.iter().filter(owns).filter_map(|info| {
            // The metadata of an editable install dates from the day of installing.
            if let Some(project) = editable_project(info) {
                return of_project(&project, self).map(|(package, _)| package);
            }
            let (name, version) = name_and_version(info)?;
            let source = info.join("METADATA").display().to_string();
            Some(Package { name, version, source, sdks: self.sdks() })
        }))
    }
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or("")
}

fn name_and_version(info: &Path) -> Option<(String, String)> {
    let metadata = read(&info.join("METADATA"))?;
    let field =
        |name| Some(metadata.lines().find_map(|line| line.strip_prefix(name))?.trim().into());
    field("Name:").zip(field("Version:"))
}

pub(super) fn of_console_script(script: &Path) -> Option<Package> {
    let name = file_name(script).trim_end_matches(".exe");
    if !matches!(file_name(script.parent()?), "bin" | "Scripts") || !script.is_file() {
        return None;
    }
    Installed::beside(script).owner("entry_points.txt", |line| {
        line.split_once('=').is_some_and(|(command, _)| command.trim() == name)
    })
}

/// `python SCRIPT` and `python -m MODULE`.
pub(super) fn of_interpreter(command: &Command) -> Option<Package> {
    let (operand, rest) = command.operand("-W -X")?;
    let installed = Installed::beside(command.program);
    let before = command.args.len().checked_sub(rest.len() + 2).map(|at| &command.args[at]);
    if before.is_none_or(|option| option != "-m") {
        let script = command.cwd.join(operand).canonicalize().ok()?;
        return of_console_script(&script).or_else(|| of_source(&script, &installed));
    }
    let module = operand.replace('.', "/");
    let files = [format!("{module}.py"), format!("{module}/__main__.py")];
    let source_in =
        |folder: &Path| files.iter().find_map(|file| folder.join(file).canonicalize().ok());
    if let Some(source) = source_in(&command.cwd) {
        return of_source(&source, &installed);
    }
    let lists_module = |line: &str| files.iter().any(|file| line.split(',').next() == Some(file));
    installed
        .owner("RECORD", lists_module)
        // An editable install lists no files.
        .or_else(|| of_source(&source_in(&command.cwd.join("src"))?, &installed))
}

fn of_source(file: &Path, installed: &Installed) -> Option<Package> {
    let mut folders = file.ancestors().skip(1).take_while(|up| !up.ends_with("site-packages"));
    let folder = folders.find(|folder| folder.join("pyproject.toml").is_file())?;
    let (package, is_server) = of_project(folder, installed)?;
    (is_server && is_product_of(folder, file)).then_some(package)
}

/// The package of a `pyproject.toml`, and whether it has to do with MCP.
fn of_project(folder: &Path, installed: &Installed) -> Option<(Package, bool)> {
    let source = folder.join("pyproject.toml");
    let manifest = read_toml(&source)?;
    let project = [&manifest["project"], &manifest["tool"]["poetry"]]
        .into_iter()
        .find(|table| table["version"].is_string())?;
    let package = Package {
        name: project["name"].as_str()?.into(),
        version: project["version"].as_str()?.into(),
        source: source.display().to_string(),
        sdks: installed.sdks(),
    };
    let is_server =
        speaks_of_mcp(&package.name) || speaks_of_mcp(&project["dependencies"].to_string());
    Some((package, is_server))
}

fn editable_project(info: &Path) -> Option<PathBuf> {
    let origin: serde_json::Value =
        serde_json::from_str(&read(&info.join("direct_url.json"))?).ok()?;
    let url = origin["url"].as_str().filter(|_| origin["dir_info"]["editable"] == true)?;
    url::Url::parse(url).ok()?.to_file_path().ok()
}

/// `uv run`, `uv tool run` and `uvx`, outside the sandbox.
pub(super) fn of_uv(command: &Command) -> Option<Package> {
    if command.program.file_stem()? == "uvx" {
        return of_tool(command);
    }
    let (action, rest) = command.operand(UV_VALUED)?;
    match (action, rest.split_first()) {
        ("tool", Some((run, rest))) if run == "run" => {
            of_tool(&command.with(command.program, rest))
        }
        ("run", _) => {
            let (target, after) = command.with(command.program, rest).operand(UV_VALUED)?;
            let own =
                command.with(command.program, &command.args[..command.args.len() - after.len()]);
            let cwd = command.cwd.join(own.option("--directory").unwrap_or(""));
            let project = cwd.join(own.option("--project").unwrap_or(""));
            let bin = project.ancestors().map(|up| up.join(".venv/bin")).find(|bin| bin.is_dir());
            let bin = bin.unwrap_or_else(|| project.join(".venv/bin"));
            let python = bin.join("python");
            match target {
                "python" | "python3" => {
                    of_interpreter(&Command { cwd, ..command.with(&python, after) })
                }
                _ if target.ends_with(".py") => {
                    of_source(&cwd.join(target).canonicalize().ok()?, &Installed::beside(&python))
                }
                _ => of_console_script(&bin.join(target)),
            }
        }
        _ => None,
    }
}

fn of_tool(command: &Command) -> Option<Package> {
    let (target, _) = command.operand(UV_VALUED)?;
    let script = target.split(['@', '[', '=', '<', '>', '~', '!']).next()?;
    let spec = command.option("--from").unwrap_or(target);
    let wanted = spec.rsplit_once(['@', '=']).map(|(_, version)| version);
    let folder = |own, shared, default| {
        (command.folder(own)).or_else(|| {
            let base =
                command.folder(shared).or_else(|| Some(command.folder("HOME")?.join(default)));
            Some(base?.join("uv"))
        })
    };
    let cache = (command.option("--cache-dir").map(|cache| command.cwd.join(cache)))
        .or_else(|| folder("UV_CACHE_DIR", "XDG_CACHE_HOME", ".cache"))?;
    let tools = folder("UV_TOOL_DIR", "XDG_DATA_HOME", ".local/share")?;
    let copies: Vec<_> = [cache.join("archive-v0"), tools.join("tools"), tools]
        .iter()
        .flat_map(|folder| entries(folder))
        .filter_map(|environment| of_console_script(&environment.join("bin").join(script)))
        .collect();
    let is_pinned = copies.iter().any(|copy| Some(copy.version.as_str()) == wanted);
    agreed(copies.into_iter().filter(|copy| !is_pinned || Some(copy.version.as_str()) == wanted))
}
