//! The way to the cluster that the arguments name.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::args::ClusterChoice;
use super::progress::Progress;
use super::{Verdict, console};
use crate::cluster::{Cluster, Destination};
use crate::cluster::{Event, Session};
use crate::deploy::Failure;
use crate::deploy::Release;
use crate::report::printable;

pub struct Connection<'c> {
    arguments: &'c ClusterChoice,
    pub destination: Rc<Destination>,
    spent: Option<Duration>,
}

impl<'c> Connection<'c> {
    pub fn new(arguments: &'c ClusterChoice) -> Self {
        let (file, context) = (arguments.kubeconfig.clone(), arguments.context.clone());
        let destination = Destination::new(file, context, console::say).into();
        Self { arguments, destination, spent: None }
    }

    pub fn context_line(&self) -> String {
        let context = self.destination.context.as_deref();
        format!("context: {}\n", printable(context.unwrap_or("none is set")))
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
            let timeout = self.arguments.timeout;
            let cluster =
                Cluster::new(self.destination.clone(), timeout.saturating_sub(spent)).await?;
            let progress = Progress::default();
            let listener = &|event: Event<'_>| progress.show(&event);
            let session = Session::new(&cluster, timeout, listener).after(spent + start.elapsed());
            let namespace = release.map(|release| &*release.namespace);
            work(&namespace.into_iter().fold(session, Session::for_helm)).await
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
