"""A stand-in for the Gatekeeper controller, for tests only. `verdicts.py` has its verdicts.

It keeps the habits that make deploys fail. CRDs appear after a delay, one at a time, and prune
stored constraints by their current schema. Three pods ingest each object one after another, and a
pod is missing from `byPod` until it has. A constraint is denied until every pod has its template.
Rego with unbalanced braces is an ingest error, and the old code then lives on until a restart.
Bindings come late or never, conflicting mutators both stop, and an evicted pod's report stays.
A constraint that is written just after a schema change stays pruned by the old schema.
A misnamed template is refused. It reports on mutators, and mutates nothing.
Soon after a template is deleted, so is its CRD, as the garbage collector would do.
"""

import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from api import Api, arguments
from controller import Controller


def serve_webhook(controller: Controller, port: int, certs: str) -> None:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            is_mutation = self.path.startswith("/v1/mutate")
            verdict = {"allowed": True} if is_mutation else controller.admit(request)
            review["response"] = {"uid": request["uid"]} | verdict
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
    parser = arguments(__doc__)
    parser.add_argument("--port", type=int, required=True, help="for the webhook")
    parser.add_argument("--delay", type=float, default=1.0, help="seconds before a CRD appears")
    parser.epilog = "With no delay, a template counts as ingested as soon as it exists."
    parser.add_argument("--spacing", type=float, default=0.15, help="seconds between two CRDs")
    parser.add_argument("--lag", type=float, default=0.3, help="seconds between two pods")
    parser.add_argument("--binding-delay", type=float, default=8.0, help="seconds before a binding")
    parser.add_argument(
        "--created-when-usable",
        action="store_true",
        help="unlike Gatekeeper, say `created` only once discovery and every pod have the kind",
    )
    options = parser.parse_args()
    controller = Controller(Api(options), options)
    serve_webhook(controller, options.port, options.certs)
    while True:
        controller.reconcile()
        time.sleep(0.1)


if __name__ == "__main__":
    main()
