"""Makes dry runs of some objects, about ten rounds a second, until stdin ends.

The first line of stdin is a JSON list of namespaced core objects. It prints, for each of them, how
often it was admitted, denied or left with no verdict.
"""

import json
import sys
import threading
from collections import Counter

from api import Api, Json, arguments


def verdict(api: Api, probe: Json) -> str:
    namespace, plural = probe["metadata"]["namespace"], probe["kind"].lower() + "s"
    path = f"/api/v1/namespaces/{namespace}/{plural}?dryRun=All"
    status, answer = api.request("POST", path, probe)
    if status < 300:
        return "admitted"
    return "denied" if "denied" in answer.get("message", "") else "unanswered"


def main() -> None:
    api, probes = Api(arguments(__doc__).parse_args()), json.loads(sys.stdin.readline())
    counts = [Counter[str]() for _ in probes]
    reader = threading.Thread(target=sys.stdin.read)
    reader.start()
    while True:
        for probe, count in zip(probes, counts, strict=True):
            count[verdict(api, probe)] += 1
        reader.join(0.1)
        if not reader.is_alive():
            break
    print(json.dumps(counts))


if __name__ == "__main__":
    main()
