"""A stand-in for the Gatekeeper controller, for tests only. It evaluates no policy.

It keeps the habits that make deploys fail. CRDs appear after a delay, one at a time. Three pods
take in each template one after another, and a pod is missing from `byPod` until it has. A
constraint is denied until every pod has its template. Rego with unbalanced braces is an ingest
error. Soon after a template is deleted, so is its CRD, as the garbage collector would do.
"""

import argparse
import http.client
import json
import ssl
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

PODS = ["gatekeeper-audit", "gatekeeper-0", "gatekeeper-1"]
GROUP = "constraints.gatekeeper.sh"
TEMPLATES = "/apis/templates.gatekeeper.sh/v1/constrainttemplates"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class Api:
    def __init__(self, port: int, token: str, certs: str) -> None:
        context = ssl.create_default_context(cafile=f"{certs}/apiserver.crt")
        self.connection = http.client.HTTPSConnection("127.0.0.1", port, context=context)
        self.turn = threading.Lock()
        self.token = token

    def call(self, method: str, path: str, body: Json | None = None) -> Json | None:
        media = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": f"application/{media}"}
        with self.turn:
            self.connection.request(method, path, json.dumps(body) if body else None, headers)
            response = self.connection.getresponse()
            content = response.read()
        return json.loads(content) if response.status < 300 else None


@dataclass
class Template:
    uid: str
    generation: int = 0
    due: float = 0.0
    taken_in_at: float | None = None
    created: bool = False
    by_pod: dict[str, Json] = field(default_factory=dict)

    def is_everywhere(self) -> bool:
        return self.created and len(self.by_pod) == len(PODS)


def crd_for(kind: str) -> Json:
    name = kind.lower()
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {
        "name": "v1beta1",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": schema},
    }
    names = {"kind": kind, "plural": name, "singular": name, "categories": ["constraint"]}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{name}.{GROUP}"},
        "spec": {"group": GROUP, "scope": "Cluster", "names": names, "versions": [version]},
    }


class Controller:
    def __init__(self, api: Api, delay: float, spacing: float, lag: float) -> None:
        self.api, self.delay, self.spacing, self.lag = api, delay, spacing, lag
        self.templates: dict[str, Template] = {}
        self.admitted: dict[str, float] = {}
        self.orphans: dict[str, float] = {}
        self.last_due = 0.0

    def admit(self, request: Json) -> Json:
        name = request["kind"]["kind"].lower()
        template = self.templates.get(name)
        if self.delay == 0:
            is_known = self.api.call("GET", f"{TEMPLATES}/{name}") is not None
        else:
            is_known = template is not None and template.is_everywhere()
        if not is_known:
            message = f'missing ConstraintTemplate: template "{name}" not found'
            return {"uid": request["uid"], "allowed": False, "status": {"message": message}}
        if not request.get("dryRun"):
            self.admitted[f"/apis/{GROUP}/v1beta1/{name}/{request['name']}"] = time.monotonic()
        return {"uid": request["uid"], "allowed": True}

    def reconcile(self) -> None:
        listed = self.api.call("GET", TEMPLATES) or {"items": []}
        live = {item["metadata"]["name"]: item for item in listed["items"]}
        for name in self.templates.keys() - live.keys():
            del self.templates[name]
            self.orphans[name] = time.monotonic() + 5
        for name, due in list(self.orphans.items()):
            if time.monotonic() > due:
                del self.orphans[name]
                if name not in live:
                    self.api.call("DELETE", f"{CRDS}/{name}.{GROUP}")
        for name, item in live.items():
            self.reconcile_template(name, item)
        for path, admitted_at in list(self.admitted.items()):
            if time.monotonic() > admitted_at + self.lag + 0.1:
                del self.admitted[path]
                self.report_enforced(path)

    def reconcile_template(self, name: str, item: Json) -> None:
        now, uid = time.monotonic(), item["metadata"]["uid"]
        if name not in self.templates or self.templates[name].uid != uid:
            self.templates[name] = Template(uid)
        template = self.templates[name]
        if template.generation != item["metadata"]["generation"]:
            template.generation, template.taken_in_at = item["metadata"]["generation"], None
            template.due = self.last_due = max(now + self.delay, self.last_due + self.spacing)
        if now < template.due:
            return
        rego = item["spec"]["targets"][0].get("rego", "")
        is_broken = rego.count("{") != rego.count("}")
        if template.taken_in_at is None:
            template.taken_in_at = now
            if not is_broken:
                crd = crd_for(item["spec"]["crd"]["spec"]["names"]["kind"])
                if self.api.call("POST", CRDS, crd) is None:
                    self.api.call("PATCH", f"{CRDS}/{name}.{GROUP}", crd)
                template.created = True
        for turn, pod in enumerate(PODS):
            if now >= template.taken_in_at + turn * self.lag:
                entry = {"id": pod, "observedGeneration": template.generation, "templateUID": uid}
                error = {"code": "ingest_error", "message": "rego_parse_error: unexpected eof"}
                template.by_pod[pod] = entry | ({"errors": [error]} if is_broken else {})
        status = {"created": template.created, "byPod": list(template.by_pod.values())}
        if item.get("status") != status:
            self.api.call("PATCH", f"{TEMPLATES}/{name}/status", {"status": status})

    def report_enforced(self, path: str) -> None:
        constraint = self.api.call("GET", path)
        if constraint is None:
            return
        metadata = constraint["metadata"]
        seen = {"observedGeneration": metadata["generation"], "constraintUID": metadata["uid"]}
        status = {"byPod": [{"id": pod, "enforced": True} | seen for pod in PODS]}
        if constraint.get("status") != status:
            self.api.call("PATCH", f"{path}/status", {"status": status})


def serve_webhook(controller: Controller, port: int, certs: str) -> None:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            review["response"] = controller.admit(review.pop("request"))
            body = json.dumps(review).encode()
            self.send_response_only(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{certs}/apiserver.crt", f"{certs}/apiserver.key")
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--api-port", type=int, required=True)
    parser.add_argument("--port", type=int, required=True, help="for the webhook")
    parser.add_argument("--token", required=True)
    parser.add_argument("--certs", required=True, help="the API server's certificate folder")
    parser.add_argument("--delay", type=float, default=3.0, help="seconds before a CRD appears")
    parser.epilog = "With no delay, a template counts as taken in as soon as it exists."
    parser.add_argument("--spacing", type=float, default=0.15, help="seconds between two CRDs")
    parser.add_argument("--lag", type=float, default=0.6, help="seconds between two pods")
    options = parser.parse_args()
    api = Api(options.api_port, options.token, options.certs)
    controller = Controller(api, options.delay, options.spacing, options.lag)
    serve_webhook(controller, options.port, options.certs)
    while True:
        controller.reconcile()
        time.sleep(0.15)


if __name__ == "__main__":
    main()
