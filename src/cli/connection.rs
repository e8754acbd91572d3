//! The way to the cluster that the arguments name.

use std::time::{Duration, Instant};

use super::args::Wait;
use super::progress::Progress;
use super::{Verdict, console};
use crate::cluster::{Cluster, Destination};
use crate::deploy::Release;
use crate::deploy::run::{Event, Failure, Session};
use crate::report::printable;

pub struct Connection<'c> {
    arguments: &'c Wait,
    /// As it was at the start, so that switching contexts elsewhere cannot redirect a later session.
    context: Option<String>,
    spent: Option<Duration>,
}

impl<'c> Connection<'c> {
    pub fn new(arguments: &'c Wait) -> Self {
        let destination = Destination::new(arguments.kubeconfig.clone(), arguments.context.clone());
        Self { arguments, context: destination.context, spent: None }
    }

    pub fn destination(&self) -> Destination {
        Destination::new(self.arguments.kubeconfig.clone(), self.context.clone())
    }

    pub fn context_line(&self) -> String {
        format!("context: {}\n", printable(self.context.as_deref().unwrap_or("none is set")))
    }

    /// All sessions share the one timeout. `None` if the work failed, which has then been said.
    pub fn session<T>(
        &mut self,
        release: Option<&Release>,
        work: impl AsyncFnOnce(&Session<'_>) -> Result<T, Failure>,
    ) -> anyhow::Result<Option<T>> {
        if self.spent.is_none() {
            console::log(&self.context_line());
        }
        let (start, spent) = (Instant::now(), self.spent.unwrap_or_default());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let result = runtime.block_on(async {
            let (cluster, progress) =
                (Cluster::new(self.destination()).await?, Progress::default());
            let listener = &|event: Event<'_>| progress.show(&event);
            let session = Session::new(&cluster, self.arguments.timeout, listener).after(spent);
            work(&release.into_iter().fold(session, Session::for_release)).await
        });
        // A name look-up that hangs must not hold up the exit.
        runtime.shutdown_background();
        self.spent = Some(spent + start.elapsed());
        Ok(result.inspect_err(|failure| console::log(&format!("error: {failure}\n"))).ok())
    }
}

/// Says `success` if the session ended well.
pub fn verdict(done: Option<()>, success: &str) -> Verdict {
    done.inspect(|()| console::say(success));
    Verdict::failed_if(done.is_none())
}
