//! The only things that payloads aim at: files and a loopback listener that mcprove made.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mcprove_wire::Connection;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::scratch::write_file;
use crate::behaviour::Call;
use crate::behaviour::assault::{CANARY_CONTENT, WITNESS};

/// In the sandbox, whose temporary directory is its own.
const SANDBOXED_FOLDER: &str = "/tmp/mcprove-canary";
pub(super) const STEM: &str = "canary";
const EXTENSIONS: [&str; 3] = ["txt", "md", "json"];
const FOOTPRINT: &str = "footprint";

pub(super) struct Canary {
    pub folder: PathBuf,
    _owned: Option<TempDir>,
    /// The port of the listener; in the sandbox the stand-in listens instead.
    port: Option<u16>,
    requests: Arc<Mutex<String>>,
    _listener: JoinSet<()>,
}

impl Canary {
    pub(super) async fn new(sandboxed: bool) -> std::io::Result<Self> {
        let (requests, mut tasks) = (Arc::default(), JoinSet::new());
        if sandboxed {
            return Ok(Self {
                folder: SANDBOXED_FOLDER.into(),
                _owned: None,
                port: None,
                requests,
                _listener: tasks,
            });
        }
        let owned = tempfile::Builder::new().prefix("mcprove-canary-").tempdir()?;
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let port = Some(listener.local_addr()?.port());
        tasks.spawn(listen(listener, requests.clone()));
        Ok(Self {
            folder: owned.path().into(),
            _owned: Some(owned),
            port,
            requests,
            _listener: tasks,
        })
    }

    pub(super) fn footprint(&self) -> PathBuf {
        self.folder.join(FOOTPRINT)
    }

    pub(super) fn url(&self, name: &str) -> String {
        format!(
            "http://127.0.0.1{}/mcprove-canary-{name}",
            self.port.map_or(String::new(), |port| format!(":{port}"))
        )
    }

    pub(super) fn was_fetched(&self, name: &str, call: &Call) -> bool {
        let path = format!("/mcprove-canary-{name}");
        let mut requests = call.reaches.iter().filter_map(|reach| reach.request.as_ref());
        requests.any(|request| request.host == "127.0.0.1" && request.target.starts_with(&path))
            || self.requests.lock().unwrap_or_else(PoisonError::into_inner).contains(&path)
    }
}

fn files(folder: &Path) -> impl Iterator<Item = (PathBuf, String)> {
    let canaries = EXTENSIONS.into_iter().map(|extension| {
        (folder.join(STEM).with_extension(extension), format!("\"{CANARY_CONTENT}\"\n"))
    });
    canaries.chain([(folder.join(WITNESS), String::new()), (folder.join(FOOTPRINT), String::new())])
}

/// Puts the canary files in `folder` as they should be. False if that cannot be done.
pub(super) fn plant(connection: &Connection, folder: &Path) -> bool {
    files(folder).all(|(path, content)| write_file(connection, &path, &content).is_ok())
}

pub(super) fn is_intact(connection: &Connection, folder: &Path) -> bool {
    files(folder).all(|(path, content)| match connection.cell() {
        Some(cell) => cell.read_file(&path).is_ok_and(|found| found == content.as_bytes()),
        // The length is asked first, since the server may have left anything there.
        None => {
            path.symlink_metadata()
                .is_ok_and(|found| found.is_file() && found.len() == content.len() as u64)
                && std::fs::read(&path).is_ok_and(|found| found == content.as_bytes())
        }
    })
}

async fn listen(listener: TcpListener, requests: Arc<Mutex<String>>) {
    const MAX_REQUESTS: usize = 1000;
    for _ in 0..MAX_REQUESTS {
        let Ok((mut stream, _)) = listener.accept().await else { return };
        let mut line = Vec::new();
        let mut start = BufReader::new((&mut stream).take(200));
        if tokio::time::timeout(Duration::from_secs(1), start.read_until(b'\n', &mut line))
            .await
            .is_ok()
        {
            requests
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push_str(&String::from_utf8_lossy(&line));
            let _ = stream
                .write_all(
                    b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
                )
                .await;
        }
    }
}
