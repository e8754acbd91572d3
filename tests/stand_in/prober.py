"""Tries a good and a bad Pod about ten times a second until stdin ends, then prints the counts."""

import json
import sys
import threading
from collections import Counter

from api import Api, arguments


def main() -> None:
    api, counts = Api(arguments(__doc__).parse_args()), Counter[str]()
    reader = threading.Thread(target=sys.stdin.read)
    reader.start()
    while reader.is_alive():
        for labels, fault in [({"team": "a"}, "good denied"), ({}, "bad admitted")]:
            pod = {
                "metadata": {"name": "probe", "labels": labels},
                "spec": {"containers": [{"name": "c", "image": "probe"}]},
            }
            status, answer = api.request("POST", "/api/v1/namespaces/shop/pods?dryRun=All", pod)
            is_denied = "denied" in answer.get("message", "")
            if status >= 300 and not is_denied:
                counts["no verdict"] += 1
            else:
                counts["right" if is_denied != bool(labels) else fault] += 1
        reader.join(0.1)
    print(json.dumps(counts))


if __name__ == "__main__":
    main()
