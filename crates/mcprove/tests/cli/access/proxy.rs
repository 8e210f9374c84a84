//! A loopback proxy through which the specimen has a remote name.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::support::{Guarded, MCPROVE, Run};

pub(super) struct Proxy {
    address: String,
    /// What clients have sent.
    log: Arc<Mutex<Vec<u8>>>,
}

impl Proxy {
    /// Leads every request to the one server.
    pub(super) fn to(server: &Guarded) -> Self {
        let port = server.url.parse::<url::Url>().unwrap().port().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, log) = (
            format!("http://{}", listener.local_addr().unwrap()),
            Arc::<Mutex<Vec<u8>>>::default(),
        );
        let shared = log.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let log = shared.clone();
                std::thread::spawn(move || relay(client, port, &log));
            }
        });
        Self { address, log }
    }

    /// Runs mcprove with the server's URL last, under the name `specimen.invalid`.
    pub(super) fn run(&self, server: &Guarded, args: &[&str]) -> Run {
        let variable = if server.url.starts_with("https") { "HTTPS_PROXY" } else { "HTTP_PROXY" };
        let mut command = server.workspace.command(MCPROVE);
        for name in ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"] {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        let url = server.url.replace("127.0.0.1", "specimen.invalid");
        Run::of(command.env(variable, &self.address).args(args).arg(url))
    }

    pub(super) fn take_log(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut *self.log.lock().unwrap())).into_owned()
    }
}

fn relay(mut client: TcpStream, port: u16, log: &Mutex<Vec<u8>>) -> std::io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port))?;
    let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
    std::thread::spawn(move || (std::io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
    let mut buffer = [0; 8192];
    while let read @ 1.. = client.read(&mut buffer)? {
        log.lock().unwrap().extend(&buffer[..read]);
        if buffer.starts_with(b"CONNECT ") {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        } else {
            server.write_all(&buffer[..read])?;
        }
    }
    server.shutdown(Shutdown::Both)
}
