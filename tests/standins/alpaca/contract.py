"""Checks traffic against Alpaca's own OpenAPI files, where they are beside the project."""

import json
import re
from datetime import datetime
from functools import cache, lru_cache, wraps

import yaml
from jsonschema import Draft202012Validator, FormatChecker

from tests.shared import CONTRACTS

_FORMATS = FormatChecker(["uuid", "date"])


@_FORMATS.checks("date-time", ValueError)
def _is_moment(value):
    return not isinstance(value, str) or ("T" in value and datetime.fromisoformat(value).tzinfo is not None)


def _remembered(check):
    """A desk polls, so most of its traffic is the same as before to the byte."""
    known = lru_cache(4096)(lambda traffic: check(*json.loads(traffic)))
    return wraps(check)(lambda *traffic: list(known(json.dumps(traffic))))


@_remembered
def request_faults(api, method, path, query, body):
    if (spec := _spec(api)) is None:
        return []
    operation, in_path = _operation(spec, method, path)
    if operation is None:
        return ["the contract has no such operation"]
    declared = {(each["in"], each["name"]): each for each in (_resolved(spec, p) for p in operation["parameters"])}
    sent = {("path", name): value for name, value in in_path.items()} | {("query", n): v for n, v in query.items()}
    faults = [f"{key[1]} is required" for key, each in declared.items() if each.get("required") and key not in sent]
    for key, value in sent.items():
        if key not in declared:
            faults.append(f"unknown parameter {key[1]}")
            continue
        schema = _resolved(spec, declared[key]["schema"])
        faults += [f"{key[1]}: {fault}" for fault in _faults(spec, schema, _typed(value, schema.get("type")))]
    if "requestBody" not in operation:
        return faults + ["takes no body"] * (body is not None)
    schema = operation["requestBody"]["content"]["application/json"]["schema"]
    return faults + _faults(spec, schema, body) + [f"unknown field {name}" for name in _unknown(spec, schema, body)]


@_remembered
def reply_faults(api, method, path, status, body):
    spec = _spec(api)
    if spec is None or (operation := _operation(spec, method, path)[0]) is None:
        return []
    if (reply := operation["responses"].get(str(status))) is None:
        return [f"the contract has no status {status}"]
    content = _resolved(spec, reply).get("content")
    return _faults(spec, content["application/json"]["schema"], body) if content else []


@cache
def _spec(api):
    file = CONTRACTS / "alpaca" / f"{api}-openapi.yaml"
    if not file.is_file():
        return None
    return _with_nulls(yaml.load(file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def _with_nulls(node):
    """OpenAPI 3.0 says `nullable` where JSON Schema lists a second type."""
    if isinstance(node, list):
        return [_with_nulls(each) for each in node]
    if not isinstance(node, dict):
        return node
    node = {str(key): _with_nulls(value) for key, value in node.items()}
    return node | {"type": [node["type"], "null"]} if node.get("nullable") is True and "type" in node else node


def _operation(spec, method, path):
    for template in sorted(spec["paths"], key=lambda each: each.count("{")):
        item = spec["paths"][template]
        found = re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template), path)
        if found and (operation := item.get(method.lower())):
            parameters = item.get("parameters", []) + operation.get("parameters", [])
            return operation | {"parameters": parameters}, found.groupdict()
    return None, {}


def _resolved(spec, node):
    while "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        node = spec["components"][section][name]
    return node


def _typed(value, kind):
    if kind == "integer" and re.fullmatch(r"-?\d+", value):
        return int(value)
    if kind == "boolean":
        return {"true": True, "false": False}.get(value.lower(), value)
    return value.split(",") if kind == "array" else value


def _faults(spec, schema, value):
    validator = Draft202012Validator(schema | {"components": spec["components"]}, format_checker=_FORMATS)
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)]


def _unknown(spec, schema, value):
    """The schemas allow any extra field, and Alpaca ignores it: a misspelt stop would vanish."""
    known = _resolved(spec, schema).get("properties", {})
    for item in value if isinstance(value, list) else ():
        yield from _unknown(spec, _resolved(spec, schema)["items"], item)
    for name, inner in value.items() if isinstance(value, dict) else ():
        yield from (f"{name}.{each}" for each in _unknown(spec, known[name], inner)) if name in known else [name]
