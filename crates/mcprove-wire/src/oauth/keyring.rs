//! The operating system's keyring. Each call may block while the user unlocks it.

const SERVICE: &str = "mcprove";

pub(super) use platform::{delete, get, set};

#[cfg(any(target_os = "macos", windows))]
mod platform {
    use keyring::Entry;

    use super::SERVICE;

    pub(crate) fn set(account: &str, secret: &str) -> bool {
        Entry::new(SERVICE, account).and_then(|entry| entry.set_secret(secret.as_bytes())).is_ok()
    }

    pub(crate) fn get(account: &str) -> Option<String> {
        String::from_utf8(Entry::new(SERVICE, account).ok()?.get_secret().ok()?).ok()
    }

    pub(crate) fn delete(account: &str) {
        let _ = Entry::new(SERVICE, account).and_then(|entry| entry.delete_credential());
    }
}

/// The Secret Service, through libsecret's own command, which spares the build a D-Bus stack.
#[cfg(not(any(target_os = "macos", windows)))]
mod platform {
    use std::io::{Read, Write};
    use std::process::{Command, Stdio};
    use std::time::{Duration, Instant};

    use super::SERVICE;

    const UNLOCK_WAIT: Duration = Duration::from_secs(60);
    /// `secret-tool` drops the rest of a longer secret.
    const MAX_SECRET_BYTES: usize = 8191;

    pub(crate) fn set(account: &str, secret: &str) -> bool {
        secret.len() <= MAX_SECRET_BYTES
            && run(&["store", "--label=mcprove login"], account, secret).is_some()
    }

    pub(crate) fn get(account: &str) -> Option<String> {
        run(&["lookup"], account, "")
    }

    pub(crate) fn delete(account: &str) {
        run(&["clear"], account, "");
    }

    /// Both the input and the output fit in a pipe's buffer.
    fn run(action: &[&str], account: &str, input: &str) -> Option<String> {
        let mut command = Command::new("secret-tool");
        command.args(action).args(["service", SERVICE, "account", account]);
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let (mut child, started) = (command.spawn().ok()?, Instant::now());
        let written = child.stdin.take()?.write_all(input.as_bytes());
        while child.try_wait().ok()?.is_none() {
            if started.elapsed() > UNLOCK_WAIT {
                let _ = child.kill();
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        let mut output = String::new();
        child.stdout.take()?.read_to_string(&mut output).ok()?;
        (written.is_ok() && child.wait().ok()?.success()).then_some(output)
    }
}
