//! Breaches of the base protocol.

use mcprove_specimen::Transport::Http;

use super::Breach;

pub(super) fn breaches() -> Vec<Breach> {
    let required = |row| Breach::new("protocol/required-method", row);
    let shape = |row| Breach::new("protocol/invalid-message", row).options(&["--calls", "none"]);
    vec![
        shape("rpc-no-batch-sent").inject(r#"ping [{"jsonrpc":"2.0","method":"notifications/x"}]"#),
        shape("rpc-no-server-requests")
            .modern()
            .on(Http)
            .inject(r#"prompts/list {"jsonrpc":"2.0","id":1,"method":"ping"}"#),
        required("ping-empty-result").fault("protocol/required-method"),
        required("ping-empty-result").patch("ping /result/pong true"),
        required("discover-implemented")
            .every_revision()
            .fault("protocol/required-method:discover"),
    ]
}
