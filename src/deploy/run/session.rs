//! Calls to the cluster within one deadline: discovered, retried and paged.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use futures::{StreamExt, stream};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use super::fields::Manager;
use super::live::{self, ApiKind, LiveId};
use super::{Api, ApiError, Cause, Endpoint, Event, Page, Passing, Request, Right, Selection};
use crate::deploy::Release;

/// How many calls are under way at once.
const CONCURRENCY: usize = 8;
/// What a call is given even when the time is up, so that a short timeout still gets one answer.
const SHORTEST_CALL: Duration = Duration::from_secs(2);
/// When a silent connection is first given up. It doubles, so a slow webhook still gets its time.
const FIRST_STALL: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Session<'s> {
    pub(super) api: &'s dyn Api,
    /// Whose name its applies go under.
    pub(super) manager: Manager,
    /// Where an object goes that names no namespace.
    pub(super) namespace: &'s str,
    listener: &'s dyn Fn(Event<'_>),
    pub(super) timeout: Duration,
    deadline: Cell<Instant>,
    /// By apiVersion.
    endpoints: RefCell<HashMap<String, Rc<[Endpoint]>>>,
    told_retries: RefCell<HashSet<Passing>>,
    told_warnings: RefCell<HashSet<(LiveId, String)>>,
}

/// Which passing failures a call waits out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    All,
    /// Only those that say nothing about the request. The caller judges the rest.
    OnTheWay,
}

/// Runs `work` on each input, a bounded number at a time, and keeps their order.
pub async fn concurrently<I, T, F: Future<Output = T>>(
    inputs: impl IntoIterator<Item = I>,
    mut work: impl FnMut(I) -> F,
) -> Vec<T> {
    let numbered = inputs.into_iter().enumerate().map(|(at, input)| {
        let work = work(input);
        async move { (at, work.await) }
    });
    let mut results: Vec<_> = stream::iter(numbered).buffer_unordered(CONCURRENCY).collect().await;
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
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
            told_retries: RefCell::default(),
            told_warnings: RefCell::default(),
        }
    }

    /// Takes `spent` from the time that it has.
    pub fn after(self, spent: Duration) -> Self {
        self.allow(self.time_left().saturating_sub(spent));
        self
    }

    /// Makes it write as Helm would for `release`.
    pub fn for_release(self, release: &'s Release) -> Self {
        Self { manager: Manager::Helm, namespace: &release.namespace, ..self }
    }

    pub fn tell(&self, event: Event<'_>) {
        (self.listener)(event);
    }

    pub(super) fn tell_retry(&self, why: Passing) {
        if self.told_retries.borrow_mut().insert(why) {
            self.tell(Event::Retrying(why));
        }
    }

    pub(super) fn time_left(&self) -> Duration {
        self.deadline.get().saturating_duration_since(Instant::now())
    }

    /// Gives what is left to do just this much time.
    pub(super) fn allow(&self, time: Duration) {
        self.deadline.set(from_now(time));
    }

    pub(super) async fn retrying<T>(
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
                Err(ApiError::new(Cause::Passing(Passing::Unreachable), "it does not answer"))
            });
            match result {
                Err(ApiError { cause: Cause::Passing(why), retry_after, .. })
                    if (retry == Retry::All || why.is_on_the_way())
                        && self.time_left() > retry_after.unwrap_or_default() =>
                {
                    let wait = pause.max(retry_after.unwrap_or_default());
                    // A new kind's storage is busy for an instant, which is not worth a word.
                    if why != Passing::Busy || pause == LONGEST_PAUSE || wait > LONGEST_PAUSE {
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
    pub(super) async fn discover(&self, api_version: &str) -> Result<(), ApiError> {
        let ask = async || self.api.endpoints(api_version).await;
        let found = match self.retrying(Retry::OnTheWay, ask).await {
            Err(error) if error.is_absence() => Vec::new(),
            found => found?,
        };
        self.endpoints.borrow_mut().insert(api_version.to_owned(), found.into());
        Ok(())
    }

    /// As of the last discovery.
    pub(super) fn known(&self, kind: &ApiKind) -> Option<Endpoint> {
        let endpoints = self.endpoints.borrow();
        endpoints.get(&kind.api_version)?.iter().find(|found| found.kind == kind.kind).cloned()
    }

    pub(super) async fn served(&self, kind: &ApiKind) -> Result<Option<Endpoint>, ApiError> {
        self.endpoints(&kind.api_version).await?;
        Ok(self.known(kind))
    }

    /// The apiVersions of a group, the preferred one first.
    pub(super) async fn versions(&self, group: &str) -> Result<Vec<String>, ApiError> {
        match self.retrying(Retry::OnTheWay, async || self.api.versions(group).await).await {
            Err(error) if error.is_absence() => Ok(Vec::new()),
            versions => versions,
        }
    }

    /// All that is served in `api_version`.
    pub(super) async fn endpoints(&self, api_version: &str) -> Result<Rc<[Endpoint]>, ApiError> {
        if !self.endpoints.borrow().contains_key(api_version) {
            self.discover(api_version).await?;
        }
        Ok(self.endpoints.borrow().get(api_version).cloned().unwrap_or_default())
    }

    /// A kind in the first version that the cluster serves it in.
    pub(super) async fn any_version(
        &self,
        group: &str,
        kind: &str,
    ) -> Result<Option<Endpoint>, ApiError> {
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
            ApiError::new(Cause::Passing(Passing::UnknownKind), message)
        };
        match self.served(kind).await? {
            Some(endpoint) => Ok(endpoint),
            None if retry == Retry::OnTheWay => Err(unknown()),
            None => {
                let look = async || {
                    self.discover(&kind.api_version).await?;
                    self.known(kind).ok_or_else(unknown)
                };
                self.retrying(retry, look).await
            }
        }
    }

    pub(super) async fn call(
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
                self.tell(Event::ServerWarning(id, &warning));
            }
        }
        Ok(answer.object)
    }

    pub async fn get(&self, id: &LiveId) -> Result<Option<Value>, ApiError> {
        match self.call(id, Request::Get, Retry::OnTheWay).await {
            Err(error) if error.is_absence() => Ok(None),
            object => object.map(Some),
        }
    }

    /// Deletes just the object that was read, if that is still there.
    pub(super) async fn delete(&self, object: &Value) -> Result<(), ApiError> {
        let (id, uid) = (LiveId::of(object), object["metadata"]["uid"].as_str());
        if self.served(&id.kind).await?.is_none() {
            return Ok(());
        }
        match self.call(&id, Request::Delete { uid }, Retry::All).await {
            Err(error) if error.is_absence() || error.cause == Cause::Outdated => Ok(()),
            result => result.map(drop),
        }
    }

    /// Empty if the kind is not served.
    pub(super) async fn list(
        &self,
        kind: &ApiKind,
        selection: Selection<'_>,
    ) -> Result<Vec<Value>, ApiError> {
        match self.list_with_version(kind, selection).await {
            Err(error) if error.is_absence() => Ok(Vec::new()),
            listed => Ok(listed?.0),
        }
    }

    pub(super) async fn list_with_version(
        &self,
        kind: &ApiKind,
        selection: Selection<'_>,
    ) -> Result<(Vec<Value>, String), ApiError> {
        let endpoint = self.endpoint(kind, Retry::OnTheWay).await?;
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

    pub(super) async fn page(
        &self,
        endpoint: &Endpoint,
        selection: Selection<'_>,
        from: Option<&str>,
    ) -> Result<Page, ApiError> {
        let attempt = async || self.api.list(endpoint, selection, from).await;
        let mut page = self.retrying(Retry::OnTheWay, attempt).await?;
        for item in &mut page.items {
            // The items of a built-in list say nothing of their kind.
            live::set(item, &["apiVersion"], endpoint.api_version.as_str());
            live::set(item, &["kind"], endpoint.kind.as_str());
        }
        Ok(page)
    }

    /// Where the cluster will not say, the request itself will.
    pub(super) async fn may(&self, right: &Right) -> bool {
        self.retrying(Retry::OnTheWay, async || self.api.may(right).await).await.unwrap_or(true)
    }
}
