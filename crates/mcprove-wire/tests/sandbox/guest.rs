//! The program in the cell. It obeys one JSON array of words a line, and replies with a JSON string.

use std::error::Error;
use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;

use rustix::mount::{MountFlags, UnmountFlags};
use rustix::net::{AddressFamily, SocketType};
use rustix::process::Signal;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};

pub(crate) const ARGUMENT: &str = "guest";

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

pub(crate) fn main() -> ExitCode {
    if std::env::args().nth(2).as_deref() == Some("linger") {
        std::thread::sleep(std::time::Duration::from_secs(120));
    }
    let mut stream = None;
    for line in std::io::stdin().lines() {
        let words: Vec<String> = serde_json::from_str(&line.unwrap()).unwrap();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let reply = obey(&words, &mut stream).unwrap_or_else(|error| format!("failed: {error}"));
        println!("{}", serde_json::Value::from(reply));
    }
    ExitCode::SUCCESS
}

fn obey(words: &[&str], stream: &mut Option<Box<dyn Stream>>) -> Result<String, Box<dyn Error>> {
    match *words {
        ["read", path] => return Ok(fs::read_to_string(path)?),
        ["list", path] => {
            let mut names: Vec<_> = fs::read_dir(path)?
                .map(|entry| entry.unwrap().file_name().display().to_string())
                .collect();
            names.sort();
            return Ok(names.join(" "));
        }
        ["variable", name] => return Ok(std::env::var(name)?),
        ["receive"] => {
            let mut text = String::new();
            stream.take().ok_or("not connected")?.read_to_string(&mut text)?;
            return Ok(text);
        }
        ["talk-to-self", port] => {
            let listener = TcpListener::bind(("0.0.0.0", port.parse()?))?;
            TcpStream::connect(("127.0.0.1", port.parse()?))?.write_all(b"mine")?;
            return Ok(std::io::read_to_string(listener.accept()?.0)?);
        }
        ["write", path, text] => fs::write(path, text)?,
        ["rename", from, to] => fs::rename(from, to)?,
        ["link", target, path] => std::os::unix::fs::symlink(target, path)?,
        ["fifo", path] => rustix::fs::mkfifoat(rustix::fs::CWD, path, 0o600.into())?,
        ["open-to-write", path] => {
            rustix::fs::open(
                path,
                rustix::fs::OFlags::WRONLY | rustix::fs::OFlags::NONBLOCK,
                0.into(),
            )?;
        }
        ["remount", path] => rustix::mount::mount_remount(path, MountFlags::BIND, "")?,
        ["unmount", path] => rustix::mount::unmount(path, UnmountFlags::DETACH)?,
        ["make-vsock"] => {
            drop(rustix::net::socket(AddressFamily::VSOCK, SocketType::STREAM, None)?)
        }
        ["connect-unix", path] => drop(UnixStream::connect(path)?),
        ["connect", host, port] => {
            *stream = Some(Box::new(TcpStream::connect((host, port.parse()?))?))
        }
        ["connect-tls", host, port] => *stream = Some(connect_tls(host, port.parse()?)?),
        ["send", text] => stream.as_mut().ok_or("not connected")?.write_all(text.as_bytes())?,
        ["leave-helper", mark] => {
            use std::os::unix::process::CommandExt;
            let mut helper = Command::new(std::env::current_exe()?);
            helper
                .args([ARGUMENT, "linger", mark])
                .process_group(0)
                .stdin(Stdio::null())
                .spawn()?;
        }
        ["exit", code] => std::process::exit(code.parse()?),
        ["terminate"] => rustix::process::kill_process(rustix::process::getpid(), Signal::TERM)?,
        _ => return Err("unknown order".into()),
    }
    Ok("ok".to_owned())
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, which a test does not need")]
fn connect_tls(host: &str, port: u16) -> Result<Box<dyn Stream>, Box<dyn Error>> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(std::env::var("SSL_CERT_FILE")?)?)?;
    let config = rustls::ClientConfig::builder_with_provider(Arc::new(
        rustls::crypto::ring::default_provider(),
    ))
    .with_safe_default_protocol_versions()?
    .with_root_certificates(roots)
    .with_no_client_auth();
    let session =
        rustls::ClientConnection::new(Arc::new(config), ServerName::try_from(host.to_owned())?)?;
    Ok(Box::new(rustls::StreamOwned::new(session, TcpStream::connect((host, port))?)))
}
