//! Finds the host files that a command needs in order to run, wherever they are hidden.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use super::fetch::Entry;
use super::find_command;
use super::layout::PrivatePlaces;
use crate::Launch;

/// Wrappers such as `sh -c`, `npm start` and version managers' shims reach these through `PATH`.
const INTERPRETERS: [&str; 3] = ["node", "python", "python3"];
const MODULE_PATH_VARIABLES: [&str; 4] =
    ["LD_LIBRARY_PATH", "NODE_PATH", "PYTHONPATH", "VIRTUAL_ENV"];
const SCRIPT_EXTENSIONS: [&str; 10] =
    ["cjs", "dll", "jar", "js", "mjs", "mts", "py", "rb", "sh", "ts"];
const PROJECT_MARKERS: [&str; 3] = ["package.json", "pyproject.toml", "node_modules"];
/// As many as Linux follows.
const MAX_LINKS: usize = 40;
const MAX_TEXT_BYTES: u64 = 4096;

#[derive(Debug, Default)]
pub(super) struct Needs {
    /// Real paths of files and directories.
    pub shown: BTreeSet<PathBuf>,
    /// A fetched package. Some keep their data beside their code, and the user cannot name it in `--writable`.
    pub fetched: Option<PathBuf>,
    /// The symlinks that lead to them.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// Certificate lists that packages bring along, and use whatever the environment says.
    pub ca_bundles: Vec<PathBuf>,
}

pub(super) fn of(entry: &Entry, launch: &Launch, cwd: &Path, private: &PrivatePlaces) -> Needs {
    let search_path = entry.search_path(launch);
    let mut finder = Finder {
        needs: Needs { fetched: entry.fetched(), ..Needs::default() },
        visited: BTreeSet::new(),
        search_path: &search_path,
        cwd,
        private,
    };
    finder.show(cwd);
    finder.program(&entry.program);
    finder.local_venv(cwd);
    for interpreter in INTERPRETERS {
        finder.command(interpreter);
    }
    for directory in search_path.split(':') {
        follow_links(&cwd.join(directory), &mut finder.needs.links);
    }
    let is_wrapper = ["bash", "env", "sh", "zsh"].iter().any(|name| entry.program.ends_with(name));
    for argument in entry.arguments(launch) {
        finder.argument(argument);
        for word in argument.split([' ', ';', '"', '\'']).filter(|_| is_wrapper) {
            finder.argument(word);
            finder.command(word);
        }
    }
    for (_, value) in
        launch.env.iter().filter(|(name, _)| MODULE_PATH_VARIABLES.contains(&name.as_str()))
    {
        for directory in value.split(':') {
            finder.show(&cwd.join(directory));
        }
    }
    finder.needs
}

struct Finder<'a> {
    needs: Needs,
    visited: BTreeSet<PathBuf>,
    search_path: &'a str,
    cwd: &'a Path,
    private: &'a PrivatePlaces,
}

impl Finder<'_> {
    /// Returns the real path, if it exists. A private place is never shown whole.
    fn show(&mut self, path: &Path) -> Option<PathBuf> {
        let real = follow_links(path, &mut self.needs.links)?;
        if !self.private.is_one(&real) {
            self.needs.shown.insert(real.clone());
        }
        Some(real)
    }

    fn command(&mut self, name: &str) {
        if let Some(path) = find_command(name, self.search_path, self.cwd) {
            self.program(&path);
        }
    }

    /// `uv run` and its like use the project's own venv.
    fn local_venv(&mut self, project: &Path) {
        self.command(&project.join(".venv/bin/python").to_string_lossy());
    }

    /// An argument may be a path, `--option=path`, or a URL such as `file:///path`.
    fn argument(&mut self, argument: &str) {
        let value = argument.split_once('=').map_or(argument, |(_, value)| value);
        let in_url = value.split_once("://").map_or(value, |(_, path)| path);
        // In sqlite:///relative and sqlite:////absolute, a third slash comes before the path.
        for text in [
            argument,
            value,
            in_url,
            in_url.strip_prefix('/').filter(|_| in_url != value).unwrap_or_default(),
        ] {
            let path = self.cwd.join(text);
            let is_script = path
                .extension()
                .is_some_and(|found| SCRIPT_EXTENSIONS.iter().any(|known| found == *known));
            let Some(real) = self.show(&path) else { continue };
            if real.is_dir() {
                self.local_venv(&real);
            } else if is_script || find_command(&real.to_string_lossy(), "", self.cwd).is_some() {
                self.program(&path);
            }
        }
    }

    /// An executable or a script, with its interpreter and whatever was installed with it.
    fn program(&mut self, path: &Path) {
        if !path.is_file() || !self.visited.insert(path.to_owned()) {
            return;
        }
        let Some(real) = self.show(path) else { return };
        // A venv's python is a symlink, and needs both the venv and the installation that it points to.
        for directory in [path.parent(), real.parent()].into_iter().flatten() {
            self.install_prefix(directory);
        }
        let start = read_start(&real);
        if let Some(line) = start.strip_prefix("#!").and_then(|rest| rest.lines().next()) {
            for word in line.split_whitespace().filter(|word| !word.starts_with('-')).take(2) {
                self.command(word);
            }
        }
        if !start.starts_with("\x7fELF") || real.iter().any(|name| name == "node_modules") {
            self.project(&real);
        }
    }

    fn install_prefix(&mut self, bin: &Path) {
        let Some(prefix) = bin.parent().and_then(|prefix| prefix.canonicalize().ok()) else {
            return;
        };
        if !(bin.ends_with("bin") || bin.ends_with("shims")) || !self.visited.insert(prefix.clone())
        {
            return;
        }
        // ~/.local and ~/.cargo have a bin too, beside personal data and tokens.
        let is_personal = self.private.is_one(&prefix) || prefix.ends_with(".local");
        let holds_runtime =
            ["lib", "libexec", "tools", "installs"].iter().any(|name| prefix.join(name).is_dir());
        self.show(&if holds_runtime && !is_personal { prefix.clone() } else { prefix.join("lib") });
        for line in read_start(&prefix.join("pyvenv.cfg")).lines() {
            if let Some(("home", base)) =
                line.split_once('=').map(|(key, value)| (key.trim(), Path::new(value.trim())))
            {
                follow_links(base, &mut self.needs.links);
                self.install_prefix(base);
                self.command(&prefix.join("bin/python").to_string_lossy());
            }
        }
        let pythons =
            children(&prefix.join("lib")).filter(|path| file_name(path).starts_with("python"));
        for python in pythons {
            self.site_packages(&python.join("site-packages"));
        }
    }

    /// Editable installs live elsewhere, and say where.
    fn site_packages(&mut self, directory: &Path) {
        for path in children(directory) {
            match file_name(&path).rsplit('.').next() {
                Some("certifi") => self.needs.ca_bundles.push(path.join("cacert.pem")),
                Some("pth") => {
                    for line in read_start(&path).lines().filter(|line| line.starts_with('/')) {
                        self.python_source(Path::new(line));
                    }
                }
                Some("dist-info") => {
                    if let Some(source) =
                        editable_source(&read_start(&path.join("direct_url.json")))
                    {
                        self.python_source(&source);
                    }
                }
                _ => {}
            }
        }
    }

    /// A package can write any path there, so it counts only if Python code is at it.
    fn python_source(&mut self, directory: &Path) {
        let is_code = |path: PathBuf| {
            file_name(&path).ends_with(".py")
                || path.ends_with("pyproject.toml")
                || path.join("__init__.py").is_file()
        };
        if children(directory).any(is_code) {
            self.show(directory);
        }
    }

    /// A script imports from its own directory, from its project, and from each `node_modules` above it.
    fn project(&mut self, script: &Path) {
        for (height, directory) in script.ancestors().skip(1).enumerate() {
            if self.private.is_one(directory) {
                self.show(&directory.join("node_modules"));
                self.show(&directory.join("package.json"));
                return;
            }
            if height == 0 || PROJECT_MARKERS.iter().any(|marker| directory.join(marker).exists()) {
                self.show(directory);
            }
        }
    }
}

fn editable_source(direct_url: &str) -> Option<PathBuf> {
    let origin: serde_json::Value = serde_json::from_str(direct_url).ok()?;
    let address = origin["url"].as_str().filter(|_| origin["dir_info"]["editable"] == true)?;
    url::Url::parse(address).ok()?.to_file_path().ok()
}

/// The real path of an absolute `path`, if it exists. Adds each symlink on the way to `links`.
pub(super) fn follow_links(path: &Path, links: &mut BTreeMap<PathBuf, PathBuf>) -> Option<PathBuf> {
    let real = path.canonicalize().ok()?;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let mut walked = PathBuf::new();
        let mut rest = path.components();
        let target = rest.find_map(|part| {
            if part == Component::ParentDir {
                walked.pop();
            } else {
                walked.push(part);
            }
            fs::read_link(&walked).ok().filter(|target| target.to_str().is_some())
        });
        let Some(target) = target else { break };
        path = walked.parent()?.join(&target).join(rest);
        links.insert(walked, target);
    }
    Some(real)
}

fn read_start(path: &Path) -> String {
    let mut start = Vec::new();
    if path.is_file() {
        // A file that cannot be read names nothing further.
        let _ = File::open(path).and_then(|file| file.take(MAX_TEXT_BYTES).read_to_end(&mut start));
    }
    String::from_utf8_lossy(&start).into_owned()
}

fn children(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
