//! Keeps the packages of one run from sharing a record, by which each would prune the other.
//!
//! No kubeconfig tells whether two contexts are one cluster: that can have several addresses, and a
//! proxy has one for several clusters. A record's uid tells, and takes no further right.

use foldhash::HashMap;
use serde_json::Value;

use super::apply_set;
use crate::change::Problem;
use crate::cluster::{ApiError, Cause, Selection, Session};
use crate::deploy::{Failure, Options};
use crate::live::{ApiKind, LiveId, text};

/// For the uid of each record, the context by which it was written.
#[derive(Default)]
pub struct Turns(HashMap<String, String>);

impl Turns {
    /// Runs `deploy`, unless an earlier turn has written the record that it would prune by.
    pub async fn take(
        &mut self,
        context: &str,
        session: &Session<'_>,
        options: &Options,
        deploy: impl Future<Output = Result<(), Failure>>,
    ) -> Result<(), Failure> {
        for record in records(session, options).await? {
            if let Some(earlier) = self.0.get(uid(&record)) {
                let text = format!(
                    "this run has just written it by the context {earlier}, so {context} is the same cluster, and each package would prune the other"
                );
                let help = "apply the two one at a time, each with a --set or --release of its own";
                return Err(Failure::Preflight(vec![Problem::new(
                    LiveId::of(&record),
                    text,
                    help,
                )]));
            }
        }
        deploy.await?;
        session.allow(session.timeout);
        let written = records(session, options).await?;
        self.0.extend(written.iter().map(|record| (uid(record).to_owned(), context.to_owned())));
        Ok(())
    }
}

fn uid(record: &Value) -> &str {
    text(&record["metadata"]["uid"])
}

async fn records(session: &Session<'_>, options: &Options) -> Result<Vec<Value>, ApiError> {
    let mut found = Vec::new();
    if let Some(name) = &options.set {
        found.extend(session.get(&apply_set::parent(session, name)).await?);
    }
    if let Some(release) = &options.release {
        let labels = format!("owner=helm,name={}", release.name);
        let selection = Selection { namespace: Some(&release.namespace), labels: Some(&labels) };
        for kind in ["Secret", "ConfigMap"] {
            match session.list(&ApiKind::new("v1", kind), selection).await {
                // Helm may read the one that it stores releases in.
                Err(error) if error.cause == Cause::Forbidden => {}
                listed => found.extend(listed?),
            }
        }
    }
    Ok(found)
}
