//! Finding the package that a stdio server runs from. Nothing is run, and doubt gives no package.

mod cargo;
mod node;
mod python;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use mcprove_wire::Launch;

use crate::prose::{among, words};

const MAX_MANIFEST_BYTES: u64 = 16 << 20;
const MAX_FOLDER_ENTRIES: usize = 20_000;

/// Packages that start or relay to another program, which is then the one that reports a version.
const LAUNCHERS: &str = "npm pnpm yarn corepack tsx ts-node nodemon dotenv-cli dotenvx cross-env \
    supergateway mcp-remote mcp-proxy uv pip pipx poetry pdm hatch pipenv python-dotenv mcp fastmcp \
    uvicorn coverage";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// The file that states the version.
    pub source: String,
    /// The MCP SDKs installed with it, as (name, version).
    pub sdks: Vec<(String, String)>,
}

impl Package {
    /// `program` is the executable that runs; in the sandbox, the one that `npx` or `uvx` fetched.
    pub(crate) fn find(program: &Path, launch: &Launch) -> Option<Self> {
        let here = std::env::current_dir().unwrap_or_default();
        let cwd = here.join(launch.cwd.as_deref().unwrap_or(Path::new("")));
        let command = Command { program: &cwd.join(program), args: &launch.args, cwd, launch };
        command.package().filter(|package| {
            !among(package.name.rsplit('/').next().unwrap_or(""), LAUNCHERS)
                || package.name.starts_with('@') && package.name.ends_with("/mcp")
        })
    }

    /// Of the file that states the version. Its folder differs from run to run.
    pub(crate) fn file_name(&self) -> &str {
        self.source.rsplit(['/', '\\']).next().unwrap_or("")
    }
}

struct Command<'a> {
    program: &'a Path,
    args: &'a [String],
    cwd: PathBuf,
    launch: &'a Launch,
}

impl<'a> Command<'a> {
    fn package(&self) -> Option<Package> {
        let name = self.program.file_stem()?.to_str()?;
        match name {
            "node" | "nodejs" | "bun" | "deno" | "tsx" | "ts-node" => node::of_script(self),
            "npx" => node::of_npx(self),
            "uv" | "uvx" => python::of_uv(self),
            "cargo" => cargo::of_run(self),
            _ if name.trim_end_matches(|c: char| c.is_ascii_digit()) == "python" => {
                python::of_interpreter(self)
            }
            _ => {
                let real = self.program.canonicalize().ok()?;
                python::of_console_script(&real)
                    .or_else(|| cargo::of_binary(&real))
                    .or_else(|| node::of_file(&real).filter(|_| node::is_script(&real)))
            }
        }
    }

    /// The first argument that is not an option or the value of one in `valued`, and those after it.
    fn operand(&self, valued: &str) -> Option<(&'a str, &'a [String])> {
        let mut rest = self.args;
        loop {
            let (first, after) = rest.split_first()?;
            if !first.starts_with('-') {
                return Some((first, after));
            }
            rest = after.get(usize::from(among(first, valued))..)?;
        }
    }

    /// The value of `--name VALUE` or `--name=VALUE`.
    fn option(&self, names: &str) -> Option<&'a str> {
        self.args.iter().enumerate().find_map(|(at, word)| match word.split_once('=') {
            Some((name, value)) => among(name, names).then_some(value),
            None => self.args.get(at + 1).filter(|_| among(word, names)).map(String::as_str),
        })
    }

    /// A folder that an environment variable of the server names.
    fn folder(&self, variable: &str) -> Option<PathBuf> {
        let given = self.launch.env.iter().rfind(|(name, _)| name == variable);
        given.map(|(_, value)| value.into()).or_else(|| std::env::var_os(variable).map(Into::into))
    }

    fn with(&self, program: &'a Path, args: &'a [String]) -> Self {
        Self { program, args, cwd: self.cwd.clone(), launch: self.launch }
    }
}

/// The package, if every copy that might be the one that runs is the same release.
fn agreed(copies: impl IntoIterator<Item = Package>) -> Option<Package> {
    let mut copies = copies.into_iter();
    let mut first = copies.next()?;
    for other in copies {
        if (&other.name, &other.version) != (&first.name, &first.version) {
            return None;
        }
        first.sdks.retain(|sdk| other.sdks.contains(sdk));
    }
    Some(first)
}

/// Whether a file is the work of the project around it, and no sample or fixture that it carries.
fn is_product_of(project: &Path, file: &Path) -> bool {
    const ASIDE: &str = "test tests fixture fixtures example examples sample samples demo demos \
        vendor scripts tmp";
    let inside = file.parent().and_then(|folder| folder.strip_prefix(project).ok());
    inside.is_some_and(|inside| {
        !words(&inside.to_string_lossy()).iter().any(|word| among(word, ASIDE))
    })
}

fn speaks_of_mcp(name: &str) -> bool {
    let name = name.to_lowercase();
    name.contains("mcp") || name.contains("modelcontextprotocol")
}

fn read(path: &Path) -> Option<String> {
    let mut text = String::new();
    // Opening a pipe would wait for ever.
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    file.take(MAX_MANIFEST_BYTES).read_to_string(&mut text).ok()?;
    Some(text)
}

fn read_toml(path: &Path) -> Option<serde_json::Value> {
    toml::from_str(&read(path)?).ok()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_FOLDER_ENTRIES);
    let mut paths: Vec<_> = listed.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
