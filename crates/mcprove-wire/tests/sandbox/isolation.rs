//! What a program in a cell can see and change.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use mcprove_wire::Launch;
use mcprove_wire::sandbox::{Sandbox, SandboxError, SandboxSettings};
use mcprove_wire::upstream::Mode;
use rustix::fs::OFlags;

use crate::harness::{
    Guest, TEST_VARIABLE, create, create_script, home, launch, project, tests, text,
};

tests![
    host_files_are_read_only,
    writes_go_to_a_copy_of_each_cells_own,
    a_large_writable_directory_is_also_thrown_away,
    the_home_and_the_state_are_hidden,
    a_home_that_is_the_working_directory_stays_hidden,
    what_the_command_needs_is_shown,
    a_venv_can_point_only_at_code,
    only_the_given_variables_are_passed,
    host_sockets_are_out_of_reach,
    the_guest_has_no_privileges,
    planted_files_cannot_lead_mcprove_outside,
    bad_input_is_refused_with_its_cause,
    without_namespaces_the_server_is_not_started,
    a_launchers_package_is_fetched_without_scripts,
];

const READ_ONLY: &str = "Read-only file system";
const MISSING: &str = "No such file";

async fn host_files_are_read_only() {
    let file = create(project("notes.txt"), "original");
    let mut guest = Guest::plain().await;
    assert_eq!(guest.ask(&["read", "notes.txt"]).await, "original");
    for path in [text(&file), "new.txt"] {
        guest.fails(&["write", path, "changed"], READ_ONLY).await;
    }
    let mounts = guest.ask(&["read", "/proc/self/mountinfo"]).await;
    for mount in mounts.lines() {
        let fields: Vec<_> = mount.split(' ').collect();
        let is_own =
            [" - tmpfs ", " - devpts ", " - proc "].iter().any(|kind| mount.contains(kind));
        assert!(fields[5].starts_with("ro") || is_own && fields[4] != "/", "{mount}");
    }
    assert_eq!(fs::read_to_string(file).unwrap(), "original");
}

async fn writes_go_to_a_copy_of_each_cells_own() {
    let data = project("my, odd: data");
    let file = create(data.join("folder/a.txt"), "original");
    let settings = SandboxSettings { writable: vec![data.clone()], ..Default::default() };
    let sandbox = Sandbox::prepare(&launch(&[]), &settings).await.unwrap();
    let mut first = Guest::start_in(&sandbox, &launch(&[])).await;
    let mut second = Guest::start_in(&sandbox, &launch(&[])).await;
    assert_eq!(first.cell.scratch(), data);

    let temporary = project("../temporary.txt");
    for path in [&file, &home("a.txt"), &temporary] {
        first.does(&["write", text(path), "changed"]).await;
    }
    assert_eq!(first.cell.read_file(&file).unwrap(), b"changed");
    assert_eq!(fs::read(first.cell.host_path(&file).unwrap()).unwrap(), b"changed");
    first.does(&["rename", text(&data.join("folder")), text(&data.join("moved"))]).await;
    first.cell.write_file(&data.join("new/b.txt"), b"planted").unwrap();
    assert_eq!(first.ask(&["read", text(&data.join("new/b.txt"))]).await, "planted");

    assert_eq!(second.ask(&["read", text(&file)]).await, "original");
    assert_eq!(fs::read_to_string(file).unwrap(), "original");
    assert!(!home("a.txt").exists() && !temporary.exists() && !data.join("new").exists());
}

async fn a_large_writable_directory_is_also_thrown_away() {
    let data = project("my, odd: data");
    let file = create(data.join("a.txt"), "original");
    fs::File::create(data.join("large")).unwrap().set_len(1 << 30).unwrap();
    let mut guest =
        Guest::start(&launch(&[]), &SandboxSettings { writable: vec![data], ..Default::default() })
            .await;
    guest.does(&["write", text(&file), "changed"]).await;
    assert_eq!(guest.cell.read_file(&file).unwrap(), b"changed");
    assert_eq!(fs::read_to_string(file).unwrap(), "original");
}

async fn the_home_and_the_state_are_hidden() {
    let secrets = [create(home(".ssh/key"), "secret"), create(project("state/tokens"), "secret")];
    for writable in [vec![], vec![project("")]] {
        let mut guest =
            Guest::start(&launch(&[]), &SandboxSettings { writable, ..Default::default() }).await;
        for secret in &secrets {
            guest.fails(&["read", text(secret)], MISSING).await;
        }
        assert_eq!(guest.ask(&["list", "/run"]).await, "mcprove");
    }
}

async fn a_home_that_is_the_working_directory_stays_hidden() {
    create(home("secret"), "secret");
    create(home("named.json"), "{}");
    let launch = Launch { cwd: Some(home("")), ..launch(&["named.json", "."]) };
    assert_eq!(
        Guest::start(&launch, &Default::default()).await.ask(&["list", "."]).await,
        "named.json"
    );
}

async fn what_the_command_needs_is_shown() {
    // A command in ~/.local/bin links to a script in a venv, whose interpreter links to a versioned installation.
    let interpreter = home("runtimes/1.0/bin/guest");
    let library = create(home("runtimes/1.0/lib/core"), "shown");
    create(interpreter.clone(), "");
    fs::copy(std::env::current_exe().unwrap(), &interpreter).unwrap();
    symlink("1.0", home("runtimes/current")).unwrap();
    let package = create(home("venv/lib/package"), "shown");
    let script = create_script(
        home("venv/bin/serve"),
        &format!("#!{} guest\n", text(&home("venv/bin/guest"))),
    );
    symlink(home("runtimes/current/bin/guest"), home("venv/bin/guest")).unwrap();
    let hidden = ["runtimes/0.9/lib/core", ".local/share/keys", "config/other.json"]
        .map(|path| create(home(path), ""));
    fs::create_dir(home(".local/bin")).unwrap();
    symlink(script, home(".local/bin/serve")).unwrap();
    let (named, readable) =
        (create(home("config/app.json"), "shown"), create(home("docs/a.md"), "shown"));

    let launch = Launch {
        program: "serve".into(),
        args: vec![format!("--config={}", text(&named))],
        env: vec![("PATH".into(), text(&home(".local/bin")).into())],
        cwd: None,
    };
    let mut guest = Guest::start(
        &launch,
        &SandboxSettings { readable: vec![home("docs")], ..Default::default() },
    )
    .await;
    for path in [library, package, named, readable] {
        assert_eq!(guest.ask(&["read", text(&path)]).await, "shown");
        guest.fails(&["write", text(&path), "changed"], READ_ONLY).await;
    }
    for path in hidden {
        guest.fails(&["read", text(&path)], MISSING).await;
    }
}

async fn a_venv_can_point_only_at_code() {
    let (module, secret) =
        (create(home("source/notes.py"), "code"), create(home(".ssh/key"), "secret"));
    let paths = format!("{}\n{}\n", text(&home("source")), text(&home(".ssh")));
    create(project(".venv/lib/python3/site-packages/notes.pth"), &paths);
    let bundle =
        create(project(".venv/lib/python3/site-packages/certifi/cacert.pem"), "public roots");
    create_script(project(".venv/bin/python"), "");
    let mut guest = Guest::plain().await;
    assert_eq!(guest.ask(&["read", text(&module)]).await, "code");
    guest.fails(&["read", text(&secret)], MISSING).await;
    assert!(guest.ask(&["read", text(&bundle)]).await.contains("BEGIN CERTIFICATE"));
    assert_eq!(fs::read_to_string(bundle).unwrap(), "public roots");
}

async fn only_the_given_variables_are_passed() {
    let launch = Launch { env: vec![("API_KEY".into(), "dummy".into())], ..launch(&[]) };
    let mut guest = Guest::start(&launch, &Default::default()).await;
    assert_eq!(guest.ask(&["variable", "API_KEY"]).await, "dummy");
    assert_eq!(guest.ask(&["variable", "PATH"]).await, std::env::var("PATH").unwrap());
    guest.fails(&["variable", TEST_VARIABLE], "not found").await;
}

async fn host_sockets_are_out_of_reach() {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let unix = UnixListener::bind(project("service.sock")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, "service.fifo", 0o600.into()).unwrap();
    // Left open across `exec` on purpose.
    let _fifo =
        rustix::fs::open("service.fifo", OFlags::RDONLY | OFlags::NONBLOCK, 0.into()).unwrap();
    let address = tcp.local_addr().unwrap();
    let port = address.port().to_string();

    let mut guest = Guest::start(&launch(&["service.sock"]), &Default::default()).await;
    guest.fails(&["connect", "127.0.0.1", &port], "refused").await;
    guest.fails(&["connect-unix", "service.sock"], "refused").await;
    guest.fails(&["open-to-write", "service.fifo"], "No such device").await;
    guest.fails(&["make-vsock"], "not permitted").await;
    assert_eq!(
        guest.ask(&["list", "/proc/self/fd"]).await,
        "0 1 2 3",
        "the streams, and the listing's own"
    );
    // A port that the command names leads to the stand-in, not to the host.
    Guest::start(&launch(&[&address.to_string()]), &Default::default())
        .await
        .does(&["connect", "127.0.0.1", &port])
        .await;

    tcp.set_nonblocking(true).unwrap();
    unix.set_nonblocking(true).unwrap();
    assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(unix.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

async fn the_guest_has_no_privileges() {
    let mut guest = Guest::plain().await;
    let status = guest.ask(&["read", "/proc/self/status"]).await;
    for line in ["CapPrm:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1"] {
        assert!(status.contains(line), "{status}");
    }
    guest.fails(&["remount", text(&project(""))], "not permitted").await;
    guest.fails(&["unmount", text(&home(""))], "not permitted").await;
    guest.fails(&["read", "/proc/1/environ"], "Permission denied").await;
    // The cell's own host name stands for all the kernel's settings.
    guest.fails(&["open-to-write", "/proc/sys/kernel/hostname"], "").await;
    let listing = guest.ask(&["list", "/proc"]).await;
    assert_eq!(
        listing.split(' ').filter(|name| name.parse::<u32>().is_ok()).collect::<Vec<_>>(),
        ["1", "2"]
    );
}

async fn planted_files_cannot_lead_mcprove_outside() {
    let secret = create(home("secret"), "secret");
    let mut guest = Guest::plain().await;
    let [absolute, relative, fifo] =
        ["absolute", "relative", "fifo"].map(|name| guest.cell.scratch().join(name));
    guest.does(&["link", text(&secret), text(&absolute)]).await;
    guest.does(&["link", &format!("../..{}", text(&home(""))), text(&relative)]).await;
    guest.does(&["fifo", text(&fifo)]).await;
    for path in
        [absolute, relative.join("secret"), fifo, guest.cell.scratch().join("../x"), project("x")]
    {
        assert!(guest.cell.read_file(&path).is_err(), "{path:?}");
        assert!(guest.cell.write_file(&path, b"changed").is_err(), "{path:?}");
    }
    assert_eq!(fs::read_to_string(secret).unwrap(), "secret");
}

async fn bad_input_is_refused_with_its_cause() {
    let unknown = Launch { program: "no-such-command".into(), ..Launch::default() };
    assert!(matches!(
        Sandbox::prepare(&unknown, &Default::default()).await,
        Err(SandboxError::CommandNotFound(_))
    ));

    for (path, cause) in [
        (project("absent"), MISSING),
        (create(project("file"), ""), "not a directory"),
        ("/proc".into(), "own"),
    ] {
        let settings = SandboxSettings { writable: vec![path], ..Default::default() };
        let error = Sandbox::prepare(&launch(&[]), &settings).await.unwrap_err().to_string();
        assert!(error.contains("--writable") && error.contains(cause), "{error}");
    }

    let script = create_script(project("serve"), "#!/no/such/interpreter\n");
    let launch = Launch { program: text(&script).into(), ..Launch::default() };
    let sandbox = Sandbox::prepare(&launch, &Default::default()).await.unwrap();
    assert!(matches!(sandbox.spawn(&launch, Mode::Refuse).await, Err(SandboxError::Start { .. })));
}

async fn without_namespaces_the_server_is_not_started() {
    let script = create_script(project("serve"), "#!/bin/sh\n: > started\n");
    let launch = Launch { program: text(&script).into(), ..Launch::default() };
    let sandbox = Sandbox::prepare(&launch, &Default::default()).await.unwrap();
    // The limit then belongs to this test's own namespace, not to the machine.
    #[allow(deprecated, reason = "only unsharing the descriptor table is unsound")]
    rustix::thread::unshare(rustix::thread::UnshareFlags::NEWUSER).unwrap();
    fs::write("/proc/sys/user/max_user_namespaces", "0").unwrap();

    let error = sandbox.spawn(&launch, Mode::Refuse).await.unwrap_err().to_string();
    assert!(error.contains("turned off") && error.contains("leave out --sandbox"), "{error}");
    assert!(!project("started").exists());
}

async fn a_launchers_package_is_fetched_without_scripts() {
    // A mock npm: it notes its arguments, and installs the guest as the package's command.
    let npm = r#"#!/bin/sh
        echo "$@" > "$HOME/npm-arguments"
        while [ "$1" != --prefix ]; do shift; done
        cd "$2" && mkdir -p node_modules/.bin node_modules/notes
        echo '{"dependencies": {"notes": "1"}}' > package.json
        echo '{"bin": {"serve": "cli"}}' > node_modules/notes/package.json
        cp "$NPM_GUEST" node_modules/notes/cli && ln -s ../notes/cli node_modules/.bin/serve
    "#;
    create_script(home("tools/npm"), npm);
    let npx = |package: &str| Launch {
        program: text(&create_script(home("tools/npx"), "#!/bin/sh\nexit 1\n")).into(),
        args: ["-y", package, crate::guest::ARGUMENT].map(String::from).into(),
        env: vec![("NPM_GUEST".into(), launch(&[]).program)],
        cwd: None,
    };
    let sandbox = Sandbox::prepare(&npx("notes@1"), &Default::default()).await.unwrap();
    assert!(fs::read_to_string(home("npm-arguments")).unwrap().contains("--ignore-scripts"));
    let program = sandbox.program().to_owned();
    assert!(program.ends_with("serve") && program.exists());
    // Each cell may write beside the package's code, and no other sees it.
    let data = program.canonicalize().unwrap().with_file_name("data.json");
    for _ in 0..2 {
        let mut guest = Guest::start_in(&sandbox, &npx("notes@1")).await;
        guest.fails(&["read", text(&data)], MISSING).await;
        guest.does(&["write", text(&data), "{}"]).await;
    }
    assert!(!data.exists());
    drop(sandbox);
    assert!(!program.exists());

    assert!(matches!(
        Sandbox::prepare(&npx("./source"), &Default::default()).await,
        Err(SandboxError::Fetch { .. })
    ));
}
