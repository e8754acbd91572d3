"""A small client for the test cluster's API server."""

import argparse
import http.client
import json
import ssl
import threading
from typing import Any

Json = dict[str, Any]


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--api-port", type=int, required=True)
    parser.add_argument("--token", required=True)
    parser.add_argument("--certs", required=True, help="the API server's certificate folder")
    return parser


def connect(options: argparse.Namespace) -> http.client.HTTPSConnection:
    context = ssl.create_default_context(cafile=f"{options.certs}/apiserver.crt")
    return http.client.HTTPSConnection("127.0.0.1", options.api_port, context=context)


class Api:
    def __init__(self, options: argparse.Namespace) -> None:
        self.connection = connect(options)
        self.turn = threading.Lock()
        self.token = options.token

    def request(self, method: str, path: str, body: Json | None = None) -> tuple[int, Json]:
        media = "json"
        if method == "PATCH":
            media = "apply-patch+yaml" if "fieldManager=" in path else "merge-patch+json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": f"application/{media}"}
        with self.turn:
            self.connection.request(method, path, json.dumps(body) if body else None, headers)
            response = self.connection.getresponse()
            content = response.read()
        return response.status, json.loads(content) if content.startswith(b"{") else {}

    def call(self, method: str, path: str, body: Json | None = None) -> Json | None:
        status, answer = self.request(method, path, body)
        return answer if status < 300 else None

    def by_name(self, path: str) -> dict[str, Json]:
        listed = self.call("GET", path) or {"items": []}
        return {item["metadata"]["name"]: item for item in listed["items"]}
