"""A webhook that prints each object that it is asked to validate, one on a line.

At /mutate it answers with the JSON patch in the object's annotation `patch`.
"""

import argparse
import base64
import json
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        response: dict[str, Any] = {"uid": request["uid"], "allowed": True}
        patch = request["object"]["metadata"].get("annotations", {}).get("patch")
        if not self.path.startswith("/mutate"):
            print(json.dumps(request["object"]), flush=True)
        elif patch:
            encoded = base64.b64encode(patch.encode()).decode()
            response |= {"patchType": "JSONPatch", "patch": encoded}
        body = json.dumps(review | {"response": response}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--certs", required=True)
    flags, _ = parser.parse_known_args()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{flags.certs}/apiserver.crt", f"{flags.certs}/apiserver.key")
    server = ThreadingHTTPServer(("127.0.0.1", flags.port), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
