use tempfile::TempDir;

use super::*;

struct Disk(TempDir);

impl Disk {
    fn new(files: &[(&str, &str)]) -> Self {
        let disk = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| disk.write(path, text));
        disk
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn npm(&self, folder: &str, name: &str, version: &str) {
        let manifest = serde_json::json!({"name": name, "version": version, "bin": "dist/cli.js"});
        self.write(&format!("{folder}/package.json"), &manifest.to_string());
        self.write(&format!("{folder}/dist/package.json"), r#"{"type": "module"}"#);
        self.write(&format!("{folder}/dist/cli.js"), "");
    }

    fn wheel(&self, prefix: &str, name: &str, version: &str) {
        let info = format!("{prefix}/lib/python3.13/site-packages/{name}-{version}.dist-info");
        self.write(&format!("{info}/METADATA"), &format!("Name: {name}\nVersion: {version}\n"));
        self.write(&format!("{info}/RECORD"), &format!("{name}/__main__.py,,\n"));
        self.write(
            &format!("{info}/entry_points.txt"),
            &format!("[console_scripts]\n{name} = a:b"),
        );
        self.write(&format!("{prefix}/bin/{name}"), "");
    }

    /// `name version`, then the same of each SDK; empty if no package is found.
    fn find(&self, line: &str) -> String {
        let mut words = line.split(' ').map(str::to_owned);
        let folder = |name: &str| self.0.path().join(name).display().to_string();
        let launch = Launch {
            program: words.next().unwrap(),
            args: words.collect(),
            env: ["npm_config_cache", "UV_CACHE_DIR", "UV_TOOL_DIR"]
                .map(|variable| (variable.to_owned(), folder("cache")))
                .into(),
            cwd: Some(self.0.path().into()),
        };
        let found = Package::find(Path::new(&launch.program), &launch).into_iter();
        let parts =
            found.flat_map(|found| [(found.name, found.version)].into_iter().chain(found.sdks));
        parts.map(|(name, version)| format!("{name} {version}")).collect::<Vec<_>>().join(", ")
    }
}

#[test]
fn a_node_script_belongs_to_the_package_above_it() {
    let disk = Disk::new(&[("node_modules/notes/other.js", ""), ("hook.js", "")]);
    disk.npm("node_modules/notes", "notes", "1.2.0");
    disk.npm("node_modules/@modelcontextprotocol/sdk", "@modelcontextprotocol/sdk", "1.9.0");
    for line in [
        "node_modules/notes/dist/cli.js",
        "bin/node -r hook.js node_modules/notes/dist/cli.js",
        "bin/npx -y notes",
    ] {
        assert_eq!(disk.find(line), "notes 1.2.0, @modelcontextprotocol/sdk 1.9.0", "{line}");
    }
    assert_eq!(disk.find("bin/node node_modules/notes/other.js"), "");
}

#[test]
fn launchers_and_surrounding_projects_are_not_the_server() {
    let disk = Disk::new(&[("tools/server", "\x7fELF"), ("examples/a.js", ""), ("src/a.ts", "")]);
    disk.npm(".", "notes-mcp", "1.0.0");
    disk.npm("node_modules/mcp-remote", "mcp-remote", "0.1.0");
    disk.wheel(".venv", "fastmcp", "3.0.0");
    for line in [
        "tools/server",
        "bin/node examples/a.js",
        "bin/npx absent",
        "bin/npx mcp-remote https://host.invalid",
        ".venv/bin/fastmcp run server.py",
    ] {
        assert_eq!(disk.find(line), "", "{line}");
    }
    assert_eq!(disk.find("bin/npx tsx src/a.ts"), "notes-mcp 1.0.0");
}

#[test]
fn a_cache_counts_only_where_it_leaves_no_doubt() {
    let disk = Disk::new(&[]);
    disk.npm("cache/_npx/a/node_modules/@acme/mcp", "@acme/mcp", "1.0.0");
    disk.wheel("cache/archive-v0/a", "notes", "1.0");
    assert_eq!(disk.find("bin/npx -y @acme/mcp@latest"), "@acme/mcp 1.0.0");
    assert_eq!(disk.find("bin/uvx --python 3.13 notes"), "notes 1.0");
    disk.npm("cache/_npx/b/node_modules/@acme/mcp", "@acme/mcp", "2.0.0");
    disk.wheel("cache/archive-v0/b", "notes", "2.0");
    assert_eq!(disk.find("bin/npx -y @acme/mcp"), "");
    assert_eq!(disk.find("bin/uvx notes"), "");
    assert_eq!(disk.find("bin/npx -y @acme/mcp@2.0.0"), "@acme/mcp 2.0.0");
    assert_eq!(disk.find("bin/uv tool run --from notes==2.0 notes"), "notes 2.0");
}

#[test]
fn python_commands_lead_to_their_distribution_or_project() {
    let project = "[project]\nname = 'diary'\nversion = '0.3'\ndependencies = ['mcp>=1']";
    let disk = Disk::new(&[("pyproject.toml", project), ("server.py", "")]);
    disk.wheel(".venv", "notes", "1.0");
    disk.wheel(".venv", "mcp", "1.9");
    for line in [".venv/bin/notes", ".venv/bin/python3.13 -u -m notes", "bin/uv run notes"] {
        assert_eq!(disk.find(line), "notes 1.0, mcp 1.9", "{line}");
    }
    for line in [".venv/bin/python server.py", "bin/uv --directory . run server.py"] {
        assert_eq!(disk.find(line), "diary 0.3, mcp 1.9", "{line}");
    }
    assert_eq!(disk.find(".venv/bin/python -m absent"), "");
    let url = url::Url::from_file_path(disk.0.path()).unwrap();
    let origin = serde_json::json!({"url": url.as_str(), "dir_info": {"editable": true}});
    let info = ".venv/lib/python3.13/site-packages/notes-1.0.dist-info";
    disk.write(&format!("{info}/direct_url.json"), &origin.to_string());
    assert_eq!(disk.find(".venv/bin/notes"), "diary 0.3, mcp 1.9");
}

#[test]
fn a_rust_binary_belongs_to_the_crate_that_builds_it() {
    let lock = "[[package]]\nname = 'notes'\ndependencies = ['rmcp']\n\
        [[package]]\nname = 'rmcp'\nversion = '1.1.0'";
    let disk = Disk::new(&[
        ("Cargo.toml", "[workspace]\nmembers = ['crates/*']\npackage.version = '0.4.0'"),
        ("Cargo.lock", lock),
        ("crates/a/Cargo.toml", "[package]\nname = 'notes'\nversion.workspace = true"),
        ("target/debug/notes", ""),
        ("target/debug/other", ""),
    ]);
    assert_eq!(disk.find("target/debug/notes"), "notes 0.4.0, rmcp 1.1.0");
    assert_eq!(disk.find("bin/cargo run -q -p notes -- -p 80"), "notes 0.4.0, rmcp 1.1.0");
    assert_eq!(disk.find("target/debug/other"), "");
}
