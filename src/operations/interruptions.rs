//! SIGINT and SIGTERM during a deploy.

use futures::{Stream, stream};
#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Once they are caught they no longer end the process. So this lives as long as the command does,
/// and one that comes between two packages stops the second.
#[derive(Default)]
pub struct Interruptions {
    #[cfg(unix)]
    signals: Option<[Signal; 2]>,
}

impl Interruptions {
    /// One item for each.
    pub fn stream(&mut self) -> impl Stream<Item = ()> + Unpin {
        Box::pin(stream::unfold(self, async |own| match own.next().await {
            Some(()) => Some(((), own)),
            None => std::future::pending().await,
        }))
    }

    #[cfg(unix)]
    async fn next(&mut self) -> Option<()> {
        if self.signals.is_none() {
            let [interrupt, terminate] =
                [SignalKind::interrupt(), SignalKind::terminate()].map(signal);
            self.signals = Some([interrupt.ok()?, terminate.ok()?]);
        }
        let [interrupt, terminate] = self.signals.as_mut()?;
        tokio::select! {
            caught = interrupt.recv() => caught,
            caught = terminate.recv() => caught,
        }
    }

    #[cfg(not(unix))]
    async fn next(&mut self) -> Option<()> {
        tokio::signal::ctrl_c().await.ok()
    }
}
