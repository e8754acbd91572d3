"""The least that a first deploy can do, as a yardstick: templates, a wait, constraints, a wait.

It makes eight calls at a time, checks nothing beforehand, and reads its objects as a JSON list on
stdin. It prints the seconds that it took.
"""

import json
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from api import Api, Json, arguments


def collection(item: Json) -> str:
    plural = item["kind"].lower() + ("s" if item["kind"] == "ConstraintTemplate" else "")
    return f"/apis/{item['apiVersion']}/{plural}"


def is_ready(item: Json, pods: int) -> bool:
    status = item.get("status", {})
    return bool(status.get("created", True)) and len(status.get("byPod") or []) >= pods


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--pods", type=int, required=True, help="how many reports to wait for")
    options, objects, own = parser.parse_args(), json.load(sys.stdin), threading.local()

    def api() -> Api:
        if not hasattr(own, "api"):
            own.api = Api(options)
        client: Api = own.api
        return client

    def until(attempt: Callable[[], object]) -> None:
        deadline = time.monotonic() + 300
        while not attempt():
            if time.monotonic() > deadline:
                raise TimeoutError
            time.sleep(0.2)

    def send(item: Json) -> None:
        path = f"{collection(item)}/{item['metadata']['name']}?fieldManager=kubectl"
        until(lambda: api().call("PATCH", path, item))

    def wait(path: str) -> None:
        until(lambda: all(is_ready(item, options.pods) for item in api().by_name(path).values()))

    start = time.monotonic()
    with ThreadPoolExecutor(8) as pool:
        for is_template in [True, False]:
            wave = [
                item for item in objects if (item["kind"] == "ConstraintTemplate") == is_template
            ]
            list(pool.map(send, wave))
            list(pool.map(wait, {collection(item) for item in wave}))
    print(time.monotonic() - start)


if __name__ == "__main__":
    main()
