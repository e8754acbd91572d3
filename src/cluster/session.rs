//! Calls to the cluster within one deadline: discovered, retried and paged.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use futures::future::LocalBoxFuture;
use futures::{FutureExt, StreamExt, stream};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use super::fields::{HELPER, Manager};
use super::{
    Api, ApiError, Cause, Endpoint, Event, Page, Permission, Request, Selection, Transient,
};
use crate::krm::GroupKind;
use crate::live::{self, ApiKind, LiveId};

/// How many calls are under way at once.
const CONCURRENCY: usize = 8;
/// What a call is given even when the time is up, so that a short timeout still gets one answer.
const SHORTEST_CALL: Duration = Duration::from_secs(2);
/// When a silent connection is first given up. It doubles, so a slow webhook still gets its time.
const FIRST_STALL: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Session<'s> {
    pub api: &'s dyn Api,
    /// Whose name its applies go under.
    pub manager: Manager,
    /// Where an object goes that names no namespace.
    pub namespace: &'s str,
    listener: &'s dyn Fn(Event<'_>),
    pub timeout: Duration,
    deadline: Cell<Instant>,
    /// By apiVersion.
    endpoints: RefCell<HashMap<String, Rc<[Endpoint]>>>,
    /// By group.
    versions: RefCell<HashMap<String, Vec<String>>>,
    told_retries: RefCell<HashSet<Transient>>,
    told_warnings: RefCell<HashSet<(LiveId, String)>>,
}

/// Which transient failures a call waits out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    All,
    /// Only a cluster that cannot be reached or is busy. The caller judges the rest.
    Transport,
}

/// Runs `work` on each input, a bounded number at a time, and keeps their order.
pub async fn concurrently<I, T, F: Future<Output = T>>(
    inputs: impl IntoIterator<Item = I>,
    mut work: impl FnMut(I) -> F,
) -> Vec<T> {
    let inputs = Vec::from_iter(inputs);
    let mut results = Vec::from_iter(inputs.iter().map(|_| None));
    let mut tasks = inputs.into_iter().zip(&mut results).map(|(input, result)| {
        let work = work(input);
        async move { *result = Some(work.await) }.boxed_local()
    });
    finish(&mut tasks).await;
    results.into_iter().flatten().collect()
}

/// It is not generic, so that it is compiled once and not for each caller.
async fn finish<'t>(tasks: &mut dyn Iterator<Item = LocalBoxFuture<'t, ()>>) {
    stream::iter(tasks).buffer_unordered(CONCURRENCY).collect().await
}

/// The same for work that can fail. All of it is done, and the first failure is returned.
pub async fn try_concurrently<I, T, E, F: Future<Output = Result<T, E>>>(
    inputs: impl IntoIterator<Item = I>,
    work: impl FnMut(I) -> F,
) -> Result<Vec<T>, E> {
    concurrently(inputs, work).await.into_iter().collect()
}

/// Adding a duration that no one will wait for could overflow.
fn from_now(time: Duration) -> Instant {
    Instant::now() + time.min(Duration::from_secs(u32::MAX.into()))
}

impl<'s> Session<'s> {
    pub fn new(api: &'s dyn Api, timeout: Duration, listener: &'s dyn Fn(Event<'_>)) -> Self {
        Self {
            api,
            manager: Manager::Kubectl,
            namespace: api.default_namespace(),
            listener,
            timeout,
            deadline: Cell::new(from_now(timeout)),
            endpoints: RefCell::default(),
            versions: RefCell::default(),
            told_retries: RefCell::default(),
            told_warnings: RefCell::default(),
        }
    }

    /// Takes `spent` from the time that it has.
    pub fn after(self, spent: Duration) -> Self {
        self.allow(self.time_left().saturating_sub(spent));
        self
    }

    /// Makes it write as Helm would for a release in `namespace`.
    pub fn for_helm(self, namespace: &'s str) -> Self {
        Self { manager: Manager::Helm, namespace, ..self }
    }

    /// One with the same deadline, whose dry runs go under another name.
    pub fn acting_as(&self, manager: Manager) -> Self {
        Self {
            manager,
            deadline: self.deadline.clone(),
            endpoints: self.endpoints.clone(),
            versions: self.versions.clone(),
            told_retries: self.told_retries.clone(),
            told_warnings: self.told_warnings.clone(),
            ..*self
        }
    }

    pub fn tell(&self, event: Event<'_>) {
        (self.listener)(event);
    }

    pub fn tell_retry(&self, why: Transient) {
        if self.told_retries.borrow_mut().insert(why) {
            self.tell(Event::Retrying(why));
        }
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.get().saturating_duration_since(Instant::now())
    }

    /// Gives what is left to do just this much time.
    pub fn allow(&self, time: Duration) {
        self.deadline.set(from_now(time));
    }

    pub async fn retrying<T>(
        &self,
        retry: Retry,
        attempt: impl AsyncFn() -> Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        if self.deadline.get().elapsed() > SHORTEST_CALL {
            return Err(ApiError::new(Cause::OutOfTime, ""));
        }
        let (mut pause, mut stall) = (FIRST_PAUSE, FIRST_STALL);
        loop {
            let allowed = stall.min(self.time_left().max(SHORTEST_CALL));
            let result = timeout(allowed, attempt()).await.unwrap_or_else(|_| {
                stall *= 2;
                Err(ApiError::new(Cause::Transient(Transient::Unreachable), "it does not answer"))
            });
            match result {
                Err(ApiError { cause: Cause::Transient(why), retry_after, .. })
                    if (retry == Retry::All || why.is_of_transport())
                        && self.time_left() > retry_after.unwrap_or_default() =>
                {
                    let wait = pause.max(retry_after.unwrap_or_default());
                    // A new kind's storage is busy for an instant, which is not worth a word.
                    if why != Transient::Busy || pause == LONGEST_PAUSE || wait > LONGEST_PAUSE {
                        self.tell_retry(why);
                    }
                    sleep(wait.min(self.time_left())).await;
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
                result => return result,
            }
        }
    }

    /// Asks the cluster anew what it serves in `api_version`.
    pub async fn discover(&self, api_version: &str) -> Result<(), ApiError> {
        let ask = async || self.api.endpoints(api_version).await;
        let found = match self.retrying(Retry::Transport, ask).await {
            Err(error) if error.is_absence() => Vec::new(),
            found => found?,
        };
        self.endpoints.borrow_mut().insert(api_version.to_owned(), found.into());
        Ok(())
    }

    /// Makes it ask anew for each kind, after someone else may have added some.
    pub fn forget_kinds(&self) {
        self.endpoints.borrow_mut().clear();
        self.versions.borrow_mut().clear();
    }

    /// As of the last discovery.
    pub fn known(&self, kind: &ApiKind) -> Option<Endpoint> {
        let endpoints = self.endpoints.borrow();
        endpoints.get(&kind.api_version)?.iter().find(|found| found.kind == kind.kind).cloned()
    }

    pub async fn served(&self, kind: &ApiKind) -> Result<Option<Endpoint>, ApiError> {
        self.endpoints(&kind.api_version).await?;
        Ok(self.known(kind))
    }

    /// The apiVersions of a group, the preferred one first.
    pub async fn versions(&self, group: &str) -> Result<Vec<String>, ApiError> {
        if let Some(known) = self.versions.borrow().get(group) {
            return Ok(known.clone());
        }
        match self.retrying(Retry::Transport, async || self.api.versions(group).await).await {
            // The group may be yet to come.
            Err(error) if error.is_absence() => Ok(Vec::new()),
            versions => {
                let versions = versions?;
                self.versions.borrow_mut().insert(group.to_owned(), versions.clone());
                Ok(versions)
            }
        }
    }

    /// All that is served in `api_version`.
    pub async fn endpoints(&self, api_version: &str) -> Result<Rc<[Endpoint]>, ApiError> {
        if !self.endpoints.borrow().contains_key(api_version) {
            self.discover(api_version).await?;
        }
        Ok(self.endpoints.borrow().get(api_version).cloned().unwrap_or_default())
    }

    /// A kind in the first version that the cluster serves it in.
    pub async fn any_version(&self, group: &str, kind: &str) -> Result<Option<Endpoint>, ApiError> {
        for version in self.versions(group).await? {
            if let Some(endpoint) = self.served(&ApiKind::new(version, kind)).await? {
                return Ok(Some(endpoint));
            }
        }
        Ok(None)
    }

    /// With [`Retry::All`], it waits for the kind to be served.
    async fn endpoint(&self, kind: &ApiKind, retry: Retry) -> Result<Endpoint, ApiError> {
        let unknown = || {
            let message = format!("no kind {} in {}", kind.kind, kind.api_version);
            ApiError::new(Cause::Transient(Transient::UnknownKind), message)
        };
        match self.served(kind).await? {
            Some(endpoint) => Ok(endpoint),
            None if retry == Retry::Transport => Err(unknown()),
            None => {
                let look = async || {
                    self.discover(&kind.api_version).await?;
                    self.known(kind).ok_or_else(unknown)
                };
                self.retrying(retry, look).await
            }
        }
    }

    pub async fn call(
        &self,
        id: &LiveId,
        request: Request<'_>,
        retry: Retry,
    ) -> Result<Value, ApiError> {
        let endpoint = self.endpoint(&id.kind, retry).await?;
        let namespace = id.namespace.as_deref().unwrap_or(self.namespace);
        let namespace = endpoint.is_namespaced.then_some(namespace);
        let attempt = async || self.api.call(&endpoint, namespace, &id.name, request).await;
        let answer = self.retrying(retry, attempt).await?;
        for warning in answer.warnings {
            if self.told_warnings.borrow_mut().insert((id.clone(), warning.clone())) {
                self.tell(Event::Warning(id, &warning));
            }
        }
        Ok(answer.object)
    }

    /// A dry run of an object of our own making, whose warnings are of no interest.
    pub async fn probe(&self, object: &Value) -> Result<Value, ApiError> {
        let id = LiveId::of(object);
        let endpoint = self.endpoint(&id.kind, Retry::Transport).await?;
        let request = Request::Apply { object, manager: HELPER, force: true, is_dry_run: true };
        let attempt =
            async || self.api.call(&endpoint, id.namespace.as_deref(), &id.name, request).await;
        Ok(self.retrying(Retry::Transport, attempt).await?.object)
    }

    pub async fn get(&self, id: &LiveId) -> Result<Option<Value>, ApiError> {
        match self.call(id, Request::Get, Retry::Transport).await {
            Err(error) if error.is_absence() => Ok(None),
            object => object.map(Some),
        }
    }

    /// Deletes just the object that was read, if that is still there.
    pub async fn delete(&self, object: &Value) -> Result<(), ApiError> {
        let (id, uid) = (LiveId::of(object), object["metadata"]["uid"].as_str());
        if self.served(&id.kind).await?.is_none() {
            return Ok(());
        }
        match self.call(&id, Request::Delete { uid }, Retry::All).await {
            Err(error) if error.is_absence() || error.cause == Cause::Outdated => Ok(()),
            result => result.map(drop),
        }
    }

    /// All of a kind, in whichever version is served.
    pub async fn list_all(&self, kind: GroupKind<'_>) -> Result<Vec<Value>, ApiError> {
        match self.any_version(kind.group, kind.kind).await? {
            Some(found) => {
                self.list(&ApiKind::new(found.api_version, found.kind), Selection::default()).await
            }
            None => Ok(Vec::new()),
        }
    }

    /// Empty if the kind is not served.
    pub async fn list(
        &self,
        kind: &ApiKind,
        selection: Selection<'_>,
    ) -> Result<Vec<Value>, ApiError> {
        match self.list_with_version(kind, selection).await {
            Err(error) if error.is_absence() => Ok(Vec::new()),
            listed => Ok(listed?.0),
        }
    }

    pub async fn list_with_version(
        &self,
        kind: &ApiKind,
        selection: Selection<'_>,
    ) -> Result<(Vec<Value>, String), ApiError> {
        let endpoint = self.endpoint(kind, Retry::Transport).await?;
        let (mut items, mut next) = (Vec::new(), None);
        loop {
            let page = self.page(&endpoint, selection, next.as_deref()).await?;
            items.extend(page.items);
            next = page.next;
            if next.is_none() {
                return Ok((items, page.version));
            }
        }
    }

    pub async fn page(
        &self,
        endpoint: &Endpoint,
        selection: Selection<'_>,
        from: Option<&str>,
    ) -> Result<Page, ApiError> {
        let attempt = async || self.api.list(endpoint, selection, from).await;
        let mut page = self.retrying(Retry::Transport, attempt).await?;
        for item in &mut page.items {
            // The items of a built-in list say nothing of their kind.
            live::set(item, &["apiVersion"], endpoint.api_version.as_str());
            live::set(item, &["kind"], endpoint.kind.as_str());
        }
        Ok(page)
    }

    /// Where the cluster will not say, the request itself will.
    pub async fn may(&self, permission: &Permission) -> bool {
        let ask = async || self.api.may(permission).await;
        self.retrying(Retry::Transport, ask).await.unwrap_or(true)
    }
}
