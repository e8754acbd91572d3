"""Plain HTTP on loopback in front of the API server. It logs each request, and can spoil some."""

import itertools
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from api import arguments, connect

FAULTS = ["drop", "503", "lose the answer", "429", "stall"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--spoil-every", type=int, default=0, help="0 for none")
    options = parser.parse_args()
    numbers = itertools.count(1)
    # A stall costs seconds, so only the first two rounds have one.
    faults = itertools.chain(FAULTS, FAULTS, itertools.cycle(FAULTS[:-1]))

    class Handler(BaseHTTPRequestHandler):
        def relay(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            is_spoilt = options.spoil_every and next(numbers) % options.spoil_every == 0
            fault = next(faults) if is_spoilt else ""
            print(f"{self.command} {self.path} {fault}\n", end="", flush=True)
            if fault.isdigit():
                self.send_error(int(fault))
            if fault.isdigit() or fault == "drop":
                return
            if fault == "stall":
                # It arrives after all, long after the client has given up on it and gone on.
                time.sleep(8)
            upstream = connect(options)
            headers = {
                key: self.headers[key] for key in ["Accept", "Content-Type"] if key in self.headers
            }
            headers["Authorization"] = f"Bearer {options.token}"
            upstream.request(self.command, self.path, body, headers)
            response = upstream.getresponse()
            if not fault:
                self.send_response_only(response.status)
                self.send_header("Content-Type", response.getheader("Content-Type", ""))
                self.end_headers()
                while chunk := response.read1():
                    self.wfile.write(chunk)
            upstream.close()

        do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = relay

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    Server(("127.0.0.1", options.port), Handler).serve_forever()


if __name__ == "__main__":
    main()
