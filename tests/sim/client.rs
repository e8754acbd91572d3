//! One run's way to the simulated cluster. It counts the run's writes, and can do something at one.

use std::cell::{Cell, RefCell};
use std::io;
use std::time::SystemTime;

use async_trait::async_trait;
use futures::channel::oneshot;
use futures::stream::LocalBoxStream;
use serde_json::Value;

use super::tools;
use super::world::World;
use crate::change::trial::HEARTBEAT;
use crate::cluster::{
    Answer, Api, ApiError, Cause, Endpoint, Page, Permission, Request, Selection, Served, Tool,
    ToolExit, Watched,
};
use crate::gatekeeper::Gvk;
use crate::live::{self, ApiKind, LiveId};

const CONSTRAINTS: &str = "constraints.gatekeeper.sh/v1beta1";
/// Each with whether it is namespaced.
const KINDS: [(&str, &str, bool); 12] = [
    ("v1", "ConfigMap", true),
    ("v1", "Namespace", false),
    ("v1", "Pod", true),
    ("v1", "PodTemplate", true),
    ("v1", "ServiceAccount", true),
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", false),
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", false),
    ("config.gatekeeper.sh/v1alpha1", "Config", true),
    ("kpt.dev/v1alpha1", "ResourceGroup", true),
    ("mutations.gatekeeper.sh/v1", "AssignMetadata", false),
    ("syncset.gatekeeper.sh/v1alpha1", "SyncSet", false),
    ("templates.gatekeeper.sh/v1", "ConstraintTemplate", false),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// The write is made, and whoever waits for it is told.
    Tell,
    RefuseOnce,
    /// So is every later write of that object.
    RefuseForGood,
}

pub struct Client<'c> {
    world: &'c RefCell<World>,
    /// What Helm is to send.
    chart: &'c [Value],
    pub writes: Cell<usize>,
    /// With the number of its write, from 1.
    mishap: Option<(usize, Mishap)>,
    listener: RefCell<Option<oneshot::Sender<()>>>,
    refused: RefCell<Option<LiveId>>,
    /// If asked for, the world after each write: what a kill at that moment leaves.
    pub cuts: RefCell<Option<Vec<World>>>,
}

impl<'c> Client<'c> {
    /// The receiver hears of the mishap.
    pub fn new(
        world: &'c RefCell<World>,
        chart: &'c [Value],
        mishap: Option<(usize, Mishap)>,
    ) -> (Self, oneshot::Receiver<()>) {
        let (sender, receiver) = oneshot::channel();
        let (writes, listener, refused) = (Cell::new(0), Some(sender).into(), None.into());
        (Self { world, chart, writes, mishap, listener, refused, cuts: None.into() }, receiver)
    }

    pub fn note(&self, line: impl std::fmt::Display) {
        self.world.borrow_mut().note(line);
    }

    fn world(&self) -> &'c RefCell<World> {
        self.world.borrow_mut().advance();
        self.world
    }

    async fn write<T>(
        &self,
        id: &LiveId,
        write: impl FnOnce(&mut World) -> Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        let world = self.world();
        self.writes.set(self.writes.get() + 1);
        let mishap =
            self.mishap.filter(|(at, _)| *at == self.writes.get()).map(|(_, mishap)| mishap);
        if mishap == Some(Mishap::RefuseForGood) {
            self.refused.replace(Some(id.clone()));
        }
        if mishap == Some(Mishap::RefuseOnce) || self.refused.borrow().as_ref() == Some(id) {
            world.borrow_mut().note(format!("REFUSED {id}"));
            return Err(ApiError::new(Cause::Forbidden, "the simulator refuses it"));
        }
        let result = write(&mut world.borrow_mut());
        if let Some(cuts) = self.cuts.borrow_mut().as_mut() {
            let mut cut = world.borrow().clone();
            cut.note(format!("KILLED after the write of {id}"));
            cut.freeze();
            cuts.push(cut);
        }
        if let Some(mishap) = mishap {
            world.borrow_mut().note(format!("{mishap:?} after the write of {id}"));
            self.listener.take().map(|listener| listener.send(()));
            // The answer is still on its way.
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        }
        result
    }
}

fn has_labels(object: &Value, selector: Option<&str>) -> bool {
    selector.is_none_or(|selector| match selector.split_once('=') {
        Some((key, value)) => live::label(object, key) == Some(value),
        None => live::label(object, selector).is_some(),
    })
}

#[async_trait(?Send)]
impl Api for Client<'_> {
    fn default_namespace(&self) -> &str {
        "default"
    }

    fn now(&self) -> SystemTime {
        self.world.borrow().date()
    }

    async fn endpoints(&self, api_version: &str) -> Result<Vec<Endpoint>, ApiError> {
        let world = self.world().borrow();
        let constraints = world.gatekeeper.crds.keys().map(|kind| (CONSTRAINTS, &**kind, false));
        let kinds =
            KINDS.into_iter().chain(constraints).filter(|(version, ..)| *version == api_version);
        let endpoint = |(version, kind, is_namespaced): (&str, &str, bool)| Endpoint {
            api_version: version.to_owned(),
            kind: kind.to_owned(),
            plural: kind.to_lowercase() + "s",
            is_namespaced,
            is_listed: true,
            is_stored: true,
            subresources: Vec::new(),
        };
        Ok(kinds.map(endpoint).collect())
    }

    async fn versions(&self, group: &str) -> Result<Vec<String>, ApiError> {
        let mut all = KINDS.iter().map(|(version, ..)| *version).chain([CONSTRAINTS]);
        Ok(Vec::from_iter(
            all.find(|version| Gvk::new(version, "").group == group).map(str::to_owned),
        ))
    }

    async fn call(
        &self,
        endpoint: &Endpoint,
        namespace: Option<&str>,
        name: &str,
        request: Request<'_>,
    ) -> Result<Answer, ApiError> {
        let id = ApiKind::new(&*endpoint.api_version, &*endpoint.kind).named(namespace, name);
        let call = |world: &mut World| match endpoint.api_version == CONSTRAINTS
            && !world.gatekeeper.crds.contains_key(&endpoint.kind)
        {
            true => Err(ApiError::new(Cause::NotFound, "no such kind")),
            false => world.call(&id, request),
        };
        let object = match request {
            Request::Merge { patch, .. } if live::annotation(patch, HEARTBEAT).is_some() => {
                call(&mut self.world().borrow_mut())
            }
            Request::Get | Request::Apply { is_dry_run: true, .. } => {
                call(&mut self.world().borrow_mut())
            }
            _ => self.write(&id, call).await,
        };
        Ok(Answer { object: object?, warnings: Vec::new() })
    }

    async fn list(
        &self,
        endpoint: &Endpoint,
        selection: Selection<'_>,
        _: Option<&str>,
    ) -> Result<Page, ApiError> {
        let world = self.world().borrow();
        let first = ApiKind::new("", &*endpoint.kind).named(None, "");
        let of_kind =
            world.objects.range(first..).take_while(|(id, _)| id.kind.kind == endpoint.kind);
        let selected = of_kind.filter(|(id, object)| {
            selection.namespace.is_none_or(|name| id.namespace.as_deref() == Some(name))
                && has_labels(object, selection.labels)
        });
        let items = selected.filter_map(|(id, _)| world.read(id)).collect();
        Ok(Page { items, version: String::new(), next: None, remaining: 0 })
    }

    /// The end-to-end tests have watches. Here a wait lists again.
    async fn watch(
        &self,
        _: &Endpoint,
        _: Selection<'_>,
        _: &str,
    ) -> Result<LocalBoxStream<'static, Watched>, ApiError> {
        Err(ApiError::new(Cause::Forbidden, ""))
    }

    async fn may(&self, _: &Permission) -> Result<bool, ApiError> {
        Ok(true)
    }

    async fn served(&self) -> Result<Served, ApiError> {
        let api_versions = KINDS.iter().map(|(version, ..)| version.to_string()).collect();
        Ok(Served { kube_version: "v1.34.0".to_owned(), api_versions })
    }

    async fn run(
        &self,
        tool: Tool,
        arguments: &[String],
        input: &str,
        on_line: &dyn for<'l> Fn(&'l str),
    ) -> io::Result<ToolExit> {
        let id = ApiKind::new("v1", "Tool").named(None, &tool.to_string());
        let force = arguments.iter().any(|word| word == "--force-conflicts");
        let status =
            || tools::helm_status(&self.world.borrow()).ok_or("release: not found".to_owned());
        let said = match &*arguments[0] {
            "version" => Ok("v4".to_owned()),
            "status" => status(),
            "upgrade" => {
                let done =
                    self.write(&id, |world| tools::helm_upgrade(world, self.chart, force)).await;
                done.map_err(|error| error.to_string()).and_then(|()| status())
            }
            _ => self
                .write(&id, |world| tools::kpt(world, input))
                .await
                .map(|()| String::new())
                .map_err(|error| error.to_string()),
        };
        said.iter().for_each(|line| on_line(line));
        Ok(ToolExit { is_success: said.is_ok(), stderr: said.err().unwrap_or_default() })
    }
}
