//! Runs each test in a process of its own, with a made-up home, as the current user and, for root, as `nobody` too.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::process::{Command, ExitCode};
use std::time::Duration;

use mcprove_wire::Launch;
use mcprove_wire::sandbox::{Cell, Sandbox, SandboxSettings};
use mcprove_wire::upstream::Mode;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

pub(crate) type Test = (&'static str, fn() -> Pin<Box<dyn Future<Output = ()>>>);

macro_rules! tests {
    ($($name:ident),* $(,)?) => {
        pub(crate) const TESTS: &[$crate::harness::Test] = &[$((stringify!($name), || Box::pin($name()))),*];
    };
}
pub(crate) use tests;

/// Names the one test that this process is to run.
pub(crate) const TEST_VARIABLE: &str = "SANDBOX_TEST";
const NOBODY: u32 = 65534;
/// Turns a hang into a failure.
const TEST_WAIT: Duration = Duration::from_secs(90);

pub(crate) fn main(tests: &[Test]) -> ExitCode {
    if let Ok(wanted) = std::env::var(TEST_VARIABLE) {
        let (_, test) = tests.iter().find(|(name, _)| *name == wanted).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            tokio::time::timeout(TEST_WAIT, test()).await.expect("the test hung")
        });
        return ExitCode::SUCCESS;
    }
    let has_option = |option| std::env::args().any(|argument| argument == option);
    if has_option("--ignored") {
        return ExitCode::SUCCESS;
    }
    // cargo-nextest finds tests this way.
    if has_option("--list") {
        tests.iter().for_each(|(name, _)| println!("{name}: test"));
        return ExitCode::SUCCESS;
    }
    // A copy, because `nobody` may have no way into the build directory.
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let binary = folder.path().join("test");
    fs::copy(std::env::current_exe().unwrap(), &binary).unwrap();
    let users =
        if rustix::process::geteuid().is_root() { vec![None, Some(NOBODY)] } else { vec![None] };
    let filter =
        std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();

    let mut failures = 0;
    for (name, _) in tests.iter().filter(|(name, _)| name.contains(&filter)) {
        for user in &users {
            let passed = run(&binary, name, *user);
            println!(
                "test {name}{} ... {}",
                user.map_or("", |_| " (as nobody)"),
                if passed { "ok" } else { "FAILED" }
            );
            failures += u8::from(!passed);
        }
    }
    ExitCode::from(failures)
}

fn run(binary: &Path, name: &str, user: Option<u32>) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let [home, project] = ["home", "project"].map(|name| folder.path().join(name));
    for directory in [folder.path(), &home, &project] {
        fs::create_dir_all(directory).unwrap();
        std::os::unix::fs::chown(directory, user, user).unwrap();
    }
    let mut command = Command::new(binary);
    command.env_clear().env(TEST_VARIABLE, name).env("PATH", "/usr/bin:/bin").current_dir(&project);
    command.env("HOME", home).env("MCPROVE_HOME", project.join("state"));
    if let Some(user) = user {
        command.uid(user).gid(user);
    }
    command.status().unwrap().success()
}

pub(crate) fn home(path: &str) -> PathBuf {
    Path::new(&std::env::var("HOME").unwrap()).join(path)
}

/// A path in the working directory.
pub(crate) fn project(path: &str) -> PathBuf {
    std::env::current_dir().unwrap().join(path)
}

pub(crate) fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

pub(crate) fn create(path: PathBuf, content: &str) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}

pub(crate) fn create_script(path: PathBuf, content: &str) -> PathBuf {
    let path = create(path, content);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

pub(crate) fn launch(arguments: &[&str]) -> Launch {
    let args =
        [crate::guest::ARGUMENT].iter().chain(arguments).map(|word| word.to_string()).collect();
    Launch {
        program: text(&std::env::current_exe().unwrap()).to_owned(),
        args,
        ..Launch::default()
    }
}

pub(crate) async fn until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

pub(crate) struct Guest {
    pub(crate) child: Child,
    pub(crate) cell: Cell,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Guest {
    pub(crate) async fn plain() -> Self {
        Self::start(&launch(&[]), &SandboxSettings::default()).await
    }

    pub(crate) async fn start(launch: &Launch, settings: &SandboxSettings) -> Self {
        Self::start_in(&Sandbox::prepare(launch, settings).await.unwrap(), launch).await
    }

    pub(crate) async fn start_in(sandbox: &Sandbox, launch: &Launch) -> Self {
        let (mut child, cell) =
            sandbox.spawn(launch, Mode::Refuse).await.unwrap_or_else(|error| panic!("{error}"));
        Self { replies: BufReader::new(child.stdout.take().unwrap()).lines(), child, cell }
    }

    pub(crate) async fn tell(&mut self, words: &[&str]) {
        let line = format!("{}\n", serde_json::Value::from(words));
        self.child.stdin.as_mut().unwrap().write_all(line.as_bytes()).await.unwrap();
    }

    pub(crate) async fn ask(&mut self, words: &[&str]) -> String {
        self.tell(words).await;
        serde_json::from_str(&self.replies.next_line().await.unwrap().expect("the guest has gone"))
            .unwrap()
    }

    pub(crate) async fn does(&mut self, words: &[&str]) {
        assert_eq!(self.ask(words).await, "ok", "{words:?}");
    }

    pub(crate) async fn fails(&mut self, words: &[&str], reason: &str) {
        let reply = self.ask(words).await;
        assert!(
            reply.starts_with("failed: ") && reply.contains(reason),
            "{words:?} gave {reply:?}"
        );
    }
}
