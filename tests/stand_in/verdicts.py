"""What the stand-in makes of a template: a CRD, and verdicts for a few forms of code.

It runs no Rego and no CEL. It knows these forms, each of which demands labels, and takes any other
code to allow everything:

    key := input.parameters.NAME                      without the parameter, it allows all
    key := input.parameters.NAME[_]                   the same for a list
    key := object.get(input.parameters, "NAME", "")   without the parameter, it denies all
    'LABEL' in object.metadata.labels                 in CEL
"""

import re

from api import Json

GROUP = "constraints.gatekeeper.sh"
OPEN: Json = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
MATCH = [
    *["kinds", "namespaces", "excludedNamespaces", "labelSelector", "namespaceSelector"],
    *["name", "scope", "source"],
]


def rego(template: Json) -> str:
    return str(template["spec"]["targets"][0].get("rego", ""))


def cel(template: Json) -> Json | None:
    code = template["spec"]["targets"][0].get("code", [])
    return next((one["source"] for one in code if one["engine"] == "K8sNativeValidation"), None)


def is_broken(template: Json) -> bool:
    return rego(template).count("{") != rego(template).count("}")


def schema_of(template: Json) -> Json:
    validation = template["spec"]["crd"]["spec"].get("validation", {})
    return dict(validation.get("openAPIV3Schema", OPEN))


def pruned(constraint: Json, schema: Json | None) -> Json:
    """Without the parameters that the schema lacks."""
    if schema is None or "properties" not in schema:
        return constraint
    spec = constraint.get("spec", {})
    known = {k: v for k, v in spec.get("parameters", {}).items() if k in schema["properties"]}
    return constraint | {"spec": spec | {"parameters": known}}


def crd_for(template: Json) -> Json:
    """Its schema makes the API server prune stored constraints, as the real one's does."""
    kind = template["spec"]["crd"]["spec"]["names"]["kind"]
    anything = {"x-kubernetes-preserve-unknown-fields": True}
    spec = {
        "enforcementAction": {"type": "string", "default": "deny"},
        "scopedEnforcementActions": {"type": "array", "items": OPEN},
        "match": {"type": "object", "properties": dict.fromkeys(MATCH, anything)},
        "parameters": schema_of(template),
    }
    properties = {"spec": {"type": "object", "properties": spec}, "status": OPEN}
    version = {
        "name": "v1beta1",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "properties": properties}},
    }
    name = kind.lower()
    names = {"kind": kind, "plural": name, "singular": name, "categories": ["constraint"]}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{name}.{GROUP}"},
        "spec": {"group": GROUP, "scope": "Cluster", "names": names, "versions": [version]},
    }


def action_at(constraint: Json, point: str) -> str | None:
    spec = constraint.get("spec", {})
    if spec.get("enforcementAction") != "scoped":
        return str(spec.get("enforcementAction", "deny"))
    for scoped in spec["scopedEnforcementActions"]:
        if any(named["name"] in (point, "*") for named in scoped["enforcementPoints"]):
            return str(scoped["action"])
    return None


def demanded_labels(template: Json, parameters: Json) -> list[str]:
    if source := cel(template):
        return re.findall(r"'(\w+)' in object\.metadata\.labels", str(source))
    if found := re.search(r'key := object\.get\(input\.parameters, "(\w+)"', rego(template)):
        return [str(parameters.get(found[1], ""))]
    found = re.search(r"key := input\.parameters\.(\w+)(\[_\])?", rego(template))
    value = parameters.get(found[1]) if found else None
    if found and found[2]:
        return value if isinstance(value, list) else []
    return [] if value is None else [str(value)]


def is_violated(template: Json, constraint: Json, target: Json) -> bool:
    spec, metadata = constraint.get("spec", {}), target["metadata"]
    match = spec.get("match", {})
    namespace = metadata["name"] if target["kind"] == "Namespace" else metadata.get("namespace")
    kinds = [kind for entry in match.get("kinds", []) for kind in entry["kinds"]]
    return (
        (not kinds or target["kind"] in kinds)
        and namespace in match.get("namespaces", [namespace])
        and namespace not in match.get("excludedNamespaces", [])
        and any(
            label not in metadata.get("labels", {})
            for label in demanded_labels(template, spec.get("parameters", {}))
        )
    )


def conflicting(mutators: dict[str, Json]) -> set[str]:
    """Those that take a field for a list which another takes for an object."""
    lists: dict[str, set[str]] = {}
    objects: dict[str, set[str]] = {}
    for name, mutator in mutators.items():
        path = ""
        for part in mutator["spec"]["location"].split(".")[:-1]:
            path += "." + part.split("[")[0]
            (lists if "[" in part else objects).setdefault(path, set()).add(name)
    return {name for path in lists.keys() & objects.keys() for name in lists[path] | objects[path]}


def cyclic(expansions: dict[str, Json]) -> set[str]:
    """The newer of two that expand into each other."""
    edges: set[tuple[str, str]] = set()
    found = set()
    for name, item in sorted(
        expansions.items(), key=lambda e: e[1]["metadata"]["creationTimestamp"]
    ):
        source, generated = item["spec"]["applyTo"][0]["kinds"][0], item["spec"]["generatedGVK"]
        if (generated["kind"], source) in edges:
            found.add(name)
        edges.add((source, generated["kind"]))
    return found
