//! The way to one cluster, for as long as the work on one package takes.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::watcher::Watcher;
use crate::cluster::{Cluster, Destination, Event, Session};
use crate::deploy::{Failure, Release};

/// What the command line says of the cluster.
pub struct Access {
    /// For each package.
    pub timeout: Duration,
    pub context: Option<String>,
    pub kubeconfig: Option<PathBuf>,
}

/// Which policy a failed deploy has left in force. It is the context of its [`Failure`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LeftInForce(String);

pub struct Connection<W> {
    pub watcher: W,
    pub destination: Rc<Destination>,
    timeout: Duration,
    spent: Option<Duration>,
}

impl<W: Watcher> Connection<W> {
    pub fn new(access: &Access, context: Option<String>, watcher: W) -> Self {
        let destination = Destination::new(access.kubeconfig.clone(), context, W::say).into();
        Self { watcher, destination, timeout: access.timeout, spent: None }
    }

    pub fn context_line(&self) -> String {
        format!("context: {}", self.destination.context.as_deref().unwrap_or("none is set"))
    }

    /// All sessions share the one timeout. If the work fails, the error is its [`Failure`].
    pub fn session<T>(
        &mut self,
        release: Option<&Release>,
        work: impl AsyncFnOnce(&Session<'_>) -> Result<T, Failure>,
    ) -> anyhow::Result<T> {
        /// Two exec plugins must not ask for a login at once.
        static LOGIN: Mutex<()> = Mutex::new(());
        if self.spent.is_none() {
            W::say(&self.context_line());
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let turn = LOGIN.lock().unwrap_or_else(PoisonError::into_inner);
        let (start, spent) = (Instant::now(), self.spent.unwrap_or_default());
        let time_left = self.timeout.saturating_sub(spent);
        let cluster = runtime.block_on(Cluster::new(self.destination.clone(), time_left));
        drop(turn);

        let (progress, left) = (self.watcher.progress(), RefCell::new(None));
        let listener = |event: Event<'_>| {
            if let Event::Left(policy) = event {
                left.replace(Some(LeftInForce(policy.to_owned())));
            }
            progress(event);
        };
        let result = runtime.block_on(async {
            let cluster = cluster?;
            let session =
                Session::new(&cluster, self.timeout, &listener).after(spent + start.elapsed());
            let namespace = release.map(|release| &*release.namespace);
            work(&namespace.into_iter().fold(session, Session::for_helm)).await
        });
        // A name look-up that hangs must not hold up the exit.
        runtime.shutdown_background();
        self.spent = Some(spent + start.elapsed());
        result
            .map_err(|failure| left.take().into_iter().fold(failure.into(), anyhow::Error::context))
    }
}
