//! Runs this binary inside real cells. It plays three parts: the tests, a cell's first process, and the guest.

#[cfg(target_os = "linux")]
mod guest;
#[cfg(target_os = "linux")]
mod harness;
#[cfg(target_os = "linux")]
mod isolation;
#[cfg(target_os = "linux")]
mod lifetime;
#[cfg(target_os = "linux")]
mod upstream;

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    match std::env::args().nth(1).as_deref() {
        Some(mcprove_wire::sandbox::INIT_ARGUMENT) => mcprove_wire::sandbox::init(),
        Some(guest::ARGUMENT) => guest::main(),
        _ => harness::main(&[isolation::TESTS, lifetime::TESTS, upstream::TESTS].concat()),
    }
}

#[cfg(not(target_os = "linux"))]
#[tokio::main(flavor = "current_thread")]
async fn main() {
    use mcprove_wire::sandbox::{Sandbox, SandboxError};
    let outcome = Sandbox::prepare(&Default::default(), &Default::default()).await;
    assert!(matches!(outcome, Err(SandboxError::UnsupportedPlatform)));
}
