"""The stand-in's three pods: what each has ingested, and what they report."""

import argparse
import itertools
import time
from dataclasses import dataclass, field

import verdicts
from api import Api, Json
from verdicts import GROUP

PODS = ["gatekeeper-audit", "gatekeeper-0", "gatekeeper-1"]
TEMPLATES = "/apis/templates.gatekeeper.sh/v1/constrainttemplates"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
MUTATORS = "/apis/mutations.gatekeeper.sh/v1/assign"
EXPANSIONS = "/apis/expansion.gatekeeper.sh/v1beta1/expansiontemplate"
BINDINGS = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings"
VAP = "vap.k8s.io"


@dataclass
class Rollout:
    """One version of an object on its way through the pods."""

    version: tuple[str, int] = ("", 0)
    start: float = 0.0
    reports: dict[str, Json] = field(default_factory=dict)
    held: dict[str, Json] = field(default_factory=dict)
    # The old schema that this version of a constraint came through, and stays pruned by.
    pruned_by: Json | None = None


@dataclass
class Kind:
    template: Rollout = field(default_factory=Rollout)
    constraints: dict[str, Rollout] = field(default_factory=dict)
    crd_version: tuple[str, int] | None = None
    first_seen: float = field(default_factory=time.monotonic)
    busy_until: float = 0.0
    looked_at: float = 0.0
    bound: set[str] = field(default_factory=set)
    schema: Json | None = None
    old_schema: Json | None = None
    old_watch_until: float = 0.0


def version_of(item: Json) -> tuple[str, int]:
    return item["metadata"]["uid"], item["metadata"]["generation"]


class Controller:
    def __init__(self, api: Api, options: argparse.Namespace) -> None:
        self.api, self.options = api, options
        self.kinds: dict[str, Kind] = {}
        self.others: dict[str, Rollout] = {}
        self.orphans: dict[str, float] = {}
        self.evicted: set[str] = set()
        self.last_start = 0.0
        self.turns = itertools.cycle(PODS[1:])

    def admit(self, request: Json) -> Json:
        if request["kind"]["group"] == GROUP:
            verdict = self.admit_constraint(request["kind"]["kind"].lower())
            # The real webhook is sent no deletion, so it refuses none.
            return {"allowed": True} if request["operation"] == "DELETE" else verdict
        if request["kind"]["kind"] == "ConstraintTemplate":
            kind_name = request["object"]["spec"]["crd"]["spec"]["names"]["kind"]
            status: Json = {"code": 422, "message": "the name is not the kind in lower case"}
            return {"allowed": kind_name.lower() == request["name"], "status": status}
        pod = next(pod for pod in self.turns if pod not in self.evicted)
        denials, warnings = [], []
        for kind in list(self.kinds.values()):
            for name, rollout in list(kind.constraints.items()):
                template, constraint = kind.template.held.get(pod), rollout.held.get(pod)
                if not (template and constraint):
                    continue
                points = ["validation.gatekeeper.sh"] + ([VAP] if name in kind.bound else [])
                actions = [verdicts.action_at(constraint, point) for point in points]
                if verdicts.is_violated(template, constraint, request["object"]):
                    denials += [f"[{name}] a label is missing"] * ("deny" in actions)
                    warnings += [f"[{name}] a label is missing"] * ("warn" in actions)
        status = {"code": 403, "message": "\n".join(denials)}
        return {"allowed": not denials, "warnings": warnings} | (
            {"status": status} if denials else {}
        )

    def admit_constraint(self, name: str) -> Json:
        kind = self.kinds.get(name)
        if self.options.delay == 0:
            is_known = self.api.call("GET", f"{TEMPLATES}/{name}") is not None
        else:
            is_known = kind is not None and set(PODS) <= kind.template.held.keys() | self.evicted
        if kind:
            kind.busy_until = time.monotonic() + 1
        message = f'missing ConstraintTemplate: template "{name}" not found'
        refusal = {"allowed": False, "status": {"code": 422, "message": message}}
        return {"allowed": True} if is_known else refusal

    def reconcile(self) -> None:
        pods = self.api.by_name("/api/v1/namespaces/gatekeeper-system/pods")
        self.evicted = {name for name, pod in pods.items() if pod["status"]["phase"] == "Failed"}
        live = self.api.by_name(TEMPLATES)
        for name in self.kinds.keys() - live.keys():
            del self.kinds[name]
            self.orphans[name] = time.monotonic() + 5
        for name, due in list(self.orphans.items()):
            if time.monotonic() > due:
                del self.orphans[name]
                if name not in live:
                    self.api.call("DELETE", f"{CRDS}/{name}.{GROUP}")
        for name, item in live.items():
            kind = self.kinds.setdefault(name, Kind())
            self.reconcile_template(kind, item)
            # Once more after that time, which one round over many kinds can outlast.
            if kind.looked_at < kind.busy_until:
                kind.looked_at = time.monotonic()
                self.reconcile_constraints(kind, item)
        mutators, expansions = self.api.by_name(MUTATORS), self.api.by_name(EXPANSIONS)
        for name, item in mutators.items():
            error = {"type": "ErrConflictingSchema", "message": "mutator has a conflicting schema"}
            fails = name in verdicts.conflicting(mutators)
            report: Json = {"errors": [error]} if fails else {"enforced": True}
            self.reconcile_other(f"{MUTATORS}/{name}", item, "mutatorUID", report)
        for name, item in expansions.items():
            fails = name in verdicts.cyclic(expansions)
            report = {"errors": [{"message": "template forms expansion cycle"}]} if fails else {}
            self.reconcile_other(f"{EXPANSIONS}/{name}", item, "templateUID", report)

    def reached(self, rollout: Rollout, item: Json, uid_key: str, report: Json) -> list[str]:
        """Notes the report of each pod whose turn has come. An evicted pod's last one stays."""
        if rollout.version != version_of(item):
            rollout.version, rollout.start = version_of(item), time.monotonic()
        uid, generation = rollout.version
        age = time.monotonic() - rollout.start
        pods = [pod for turn, pod in enumerate(PODS) if age >= turn * self.options.lag]
        pods = [pod for pod in pods if pod not in self.evicted]
        for pod in pods:
            rollout.reports[pod] = {
                "id": pod,
                "observedGeneration": generation,
                uid_key: uid,
            } | report
        return pods

    def publish(self, path: str, item: Json, status: Json) -> None:
        if status["byPod"] and item.get("status") != status:
            self.api.call("PATCH", f"{path}/status", {"status": status})

    def reconcile_template(self, kind: Kind, item: Json) -> None:
        rollout, name, now = kind.template, item["metadata"]["name"], time.monotonic()
        if rollout.version != version_of(item):
            self.last_start = max(now + self.options.delay, self.last_start + self.options.spacing)
            rollout.version, rollout.start = version_of(item), self.last_start
        is_broken = verdicts.is_broken(item)
        if now >= rollout.start and kind.crd_version != rollout.version and not is_broken:
            crd = verdicts.crd_for(item)
            if self.api.call("POST", CRDS, crd) is None:
                self.api.call("PATCH", f"{CRDS}/{name}.{GROUP}", crd)
            kind.crd_version, kind.busy_until = rollout.version, now + 2
            kind.old_schema, kind.schema = kind.schema, verdicts.schema_of(item)
            kind.old_watch_until = now + 1.5
        error = {"code": "ingest_error", "message": "rego_parse_error: unexpected eof"}
        for pod in self.reached(
            rollout, item, "templateUID", {"errors": [error]} if is_broken else {}
        ):
            # Over broken code a pod keeps the old, but only in its memory.
            if not is_broken:
                rollout.held[pod] = item
        is_created = kind.crd_version is not None
        if self.options.created_when_usable:
            is_created = len(rollout.held) == len(PODS) and self.is_served(name)
        status = {"created": is_created, "byPod": list(rollout.reports.values())}
        self.publish(f"{TEMPLATES}/{name}", item, status)

    def is_served(self, name: str) -> bool:
        served = self.api.call("GET", f"/apis/{GROUP}/v1beta1") or {}
        return any(resource["name"] == name for resource in served.get("resources", []))

    def reconcile_constraints(self, kind: Kind, template: Json) -> None:
        path = f"/apis/{GROUP}/v1beta1/{template['metadata']['name']}"
        live = self.api.by_name(path)
        kind.constraints = {name: kind.constraints.get(name, Rollout()) for name in live}
        for name, item in live.items():
            rollout = kind.constraints[name]
            if rollout.version != version_of(item):
                is_early = time.monotonic() < kind.old_watch_until
                rollout.pruned_by = kind.old_schema if is_early else None
            pods = self.reached(rollout, item, "constraintUID", {"enforced": True})
            rollout.held |= dict.fromkeys(pods, verdicts.pruned(item, rollout.pruned_by))
            binding, is_settled = self.bind(kind, template, item)
            if PODS[0] in pods:
                rollout.reports[PODS[0]] |= binding
            if not is_settled or len(pods) + len(self.evicted) < len(PODS):
                kind.busy_until = time.monotonic() + 1
            self.publish(f"{path}/{name}", item, {"byPod": list(rollout.reports.values())})

    def bind(self, kind: Kind, template: Json, constraint: Json) -> tuple[Json, bool]:
        """What the audit pod says of a constraint's binding, and whether that will stay so."""
        source, name = verdicts.cel(template), constraint["metadata"]["name"]
        if verdicts.action_at(constraint, VAP) is None:
            return {}, True
        if source is not None and not source.get("generateVAP", True):
            error = {"code": "", "message": "cannot generate ValidatingAdmissionPolicyBinding: no"}
            return ({"errors": [error]} if int(time.monotonic()) % 4 else {}), False
        is_due = time.monotonic() > kind.first_seen + self.options.binding_delay
        state = "error" if source is None else "generated" if is_due else "waiting"
        if state == "generated" and name not in kind.bound:
            kind.bound.add(name)
            spec = {
                "policyName": f"gatekeeper-{template['metadata']['name']}",
                "paramRef": {"name": name, "parameterNotFoundAction": "Allow"},
                "validationActions": ["Deny"],
            }
            head = {
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": "ValidatingAdmissionPolicyBinding",
            }
            binding = head | {"metadata": {"name": f"gatekeeper-{name}"}, "spec": spec}
            self.api.call("PATCH", f"{BINDINGS}/gatekeeper-{name}?fieldManager=gatekeeper", binding)
        point = {
            "enforcementPoint": VAP,
            "state": state,
            "message": "K8sNativeValidation engine is missing" if source is None else "",
            "observedGeneration": constraint["metadata"]["generation"],
        }
        return {"enforcementPointsStatus": [point]}, state != "waiting"

    def reconcile_other(self, path: str, item: Json, uid_key: str, report: Json) -> None:
        rollout = self.others.setdefault(item["metadata"]["uid"], Rollout())
        self.reached(rollout, item, uid_key, report)
        self.publish(path, item, {"byPod": list(rollout.reports.values())})
