//! Builds the HTTP client, and explains its errors.

use std::error::Error;
use std::time::Duration;

use reqwest::redirect::Policy;

use crate::HttpEndpoint;

const MAX_REDIRECTS: usize = 5;
/// Well below any server's keep-alive, so that no request is sent on a connection as it closes.
const MAX_IDLE: Duration = Duration::from_secs(1);

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds in a fraction of aws-lc's time"
)]
pub(crate) fn build(endpoint: &HttpEndpoint) -> Result<reqwest::Client, String> {
    // Fails only if the embedding program chose a provider already, which is as good.
    let _ = rustls::crypto::ring::default_provider().install_default();
    let origin = endpoint.url.origin();
    // The user's headers must reach no other origin, and only 307 and 308 keep a POST a POST.
    let redirects = Policy::custom(move |attempt| {
        if attempt.previous().len() > MAX_REDIRECTS {
            attempt.error("it redirects in a loop")
        } else if attempt.url().origin() == origin && matches!(attempt.status().as_u16(), 307 | 308)
        {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("mcprove/", env!("CARGO_PKG_VERSION")))
        .pool_idle_timeout(MAX_IDLE)
        .redirect(redirects);
    if endpoint.url.scheme() == "http" {
        // Loading the system's certificates takes longer than a whole check of a fast server.
        builder = builder.tls_certs_only([]);
    }
    if endpoint.is_loopback() {
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| root_cause(&error))
}

pub(super) fn explain(error: &reqwest::Error) -> String {
    let stage = if error.is_connect() { "could not connect" } else { "the connection failed" };
    format!("{stage}: {}", root_cause(error))
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    let chain: Vec<String> = std::iter::successors(Some(error), |error| (*error).source())
        .map(ToString::to_string)
        .collect();
    let cause = chain.last().map_or("", |cause| cause.split(" (os error").next().unwrap_or(cause));
    if chain.iter().any(|link| link.starts_with("dns error")) {
        format!("the host name does not resolve ({cause})")
    } else if cause.contains("InvalidContentType") {
        "the port does not speak TLS, so the URL may need http://".into()
    } else {
        cause.to_owned()
    }
}
