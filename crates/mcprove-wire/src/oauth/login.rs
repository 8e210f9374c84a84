//! A stored login in use: it gives each request a token, and renews that when it is due.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::grant::Grant;
use super::{Error, Store, Web};
use crate::HttpEndpoint;
use crate::hub::lock;

const PATIENCE: Duration = Duration::from_secs(30);

pub struct Login {
    store: Store,
    web: Web,
    state: Mutex<State>,
    renewing: tokio::sync::Mutex<()>,
}

struct State {
    grant: Grant,
    /// Every token and secret of this run, the replaced ones too.
    secrets: Vec<String>,
    /// Why renewing failed. It is not tried again.
    failure: Option<String>,
    /// Whether the server has refused a token in this run.
    refused: bool,
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login").field("store", &self.store).finish_non_exhaustive()
    }
}

impl Login {
    /// `None` if there is no such login.
    pub fn load(store: Store, endpoint: &HttpEndpoint) -> Result<Option<Arc<Self>>, Error> {
        Ok(store.load()?.map(|(grant, _)| {
            let secrets = grant.secrets().cloned().collect();
            let state = Mutex::new(State { grant, secrets, failure: None, refused: false });
            let web = Web::new(endpoint, PATIENCE);
            Arc::new(Self { store, web, state, renewing: tokio::sync::Mutex::default() })
        }))
    }

    /// What must be masked in any output.
    pub fn secrets(&self) -> Vec<String> {
        lock(&self.state).secrets.clone()
    }

    /// Why the token could not be renewed, if that was tried.
    pub fn failure(&self) -> Option<String> {
        lock(&self.state).failure.clone()
    }

    pub async fn token(self: &Arc<Self>) -> String {
        let (token, due) = {
            let state = lock(&self.state);
            (state.grant.access_token.clone(), state.grant.is_due())
        };
        if due { self.replace(&token).await.unwrap_or(token) } else { token }
    }

    /// Another token for one that the server has refused: it may have ended early, or had no stated life.
    ///
    /// Only once, so that a server which refuses every token is not sent a new one with each request.
    pub(crate) async fn after_refusal(self: &Arc<Self>, token: &str) -> Option<String> {
        let is_first = !std::mem::replace(&mut lock(&self.state).refused, true);
        if is_first { self.replace(token).await } else { None }
    }

    async fn replace(self: &Arc<Self>, stale: &str) -> Option<String> {
        let (login, stale) = (self.clone(), stale.to_owned());
        // A task of its own, so that a request that times out cannot lose a rotated refresh token.
        let task = tokio::spawn(async move {
            let _turn = login.renewing.lock().await;
            let current = || lock(&login.state).grant.access_token.clone();
            if login.failure().is_none()
                && current() == stale
                && let Err(error) = login.renew(&stale).await
            {
                lock(&login.state).failure = Some(error.message);
            }
            Some(current()).filter(|token| *token != stale)
        });
        task.await.ok().flatten()
    }

    async fn renew(&self, stale: &str) -> Result<(), Error> {
        let _lock = self.store.lock().await?;
        let (mut grant, keeping) = self.store.load()?.ok_or(Error::local("it was removed"))?;
        // Another run may have renewed it meanwhile.
        let saved = if grant.access_token == stale || grant.is_due() {
            grant.renew(&self.web).await?;
            self.store.save(&grant, keeping).map(drop)
        } else {
            Ok(())
        };
        let mut state = lock(&self.state);
        state.secrets.extend(grant.secrets().cloned());
        state.grant = grant;
        saved
    }
}
