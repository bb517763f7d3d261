"""What a program can rely on in the installed mirls, as seen through `mirls.api` and the commands."""

import inspect
import json
import subprocess
import sys

from tests.support.client import URI, Client

MIRLS = [sys.executable, "-m", "mirls"]
_RUN = {"capture_output": True, "text": True, "check": False}


def _parameters(function):
    """Each is its name, with `*` before it if it has no position, and `=` after it if it may be left out."""
    return [
        "*" * (p.kind not in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD))
        + p.name
        + "=" * (p.default is not p.empty or p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
        for p in inspect.signature(function).parameters.values()
    ]


def api():
    """Every public name, with its parameters if it can be called."""
    from mirls import api

    found = {}
    for name in api.__all__:
        thing = getattr(api, name)
        found[name] = _parameters(thing) if callable(thing) else []
        for owner in reversed(getattr(thing, "__mro__", ())):
            members = {**dict.fromkeys(vars(owner).get("__annotations__", ())), **vars(owner)}
            for key, member in members.items() if owner.__module__.startswith("mirls") else ():
                if not key.startswith("_"):
                    found[f"{name}.{key}"] = _parameters(member) if inspect.isfunction(member) else None
    return found


def abstract_methods():
    from mirls import api

    things = {name: getattr(api, name) for name in api.__all__}
    return {
        name: sorted(thing.__abstractmethods__) for name, thing in things.items() if inspect.isabstract(thing)
    }


def keys(value, path=""):
    """The path and type of every value in some JSON, but for null."""
    if isinstance(value, dict):
        return {found for key, inner in value.items() for found in keys(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {path + "[]"}.union(*(keys(inner, path + "[]") for inner in value))
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return {path} if value is None else {path, f"{path}: {kind}"}


def json_keys(words, text):
    return sorted(
        keys(json.loads(subprocess.run([*MIRLS, *words, "--json", "-"], input=text, **_RUN).stdout))
    )


def command_keys(text, commands):
    with Client() as client:
        client.open(text)
        answers = {
            name: client.request(
                "workspace/executeCommand", {"command": name, "arguments": [{"uri": URI, **fields}]}
            )
            for name, fields in commands.items()
        }
    return {name: sorted(keys(answer)) for name, answer in answers.items()}


def capabilities():
    hello = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "initialize",
        "params": {"processId": None, "capabilities": {}},
    }
    body = json.dumps(hello)
    output = subprocess.run(
        [*MIRLS, "serve"], input=f"Content-Length: {len(body)}\r\n\r\n{body}", **_RUN
    ).stdout
    found = json.JSONDecoder().raw_decode(output[output.index("{") :])[0]["result"]["capabilities"]
    return sorted([*found, *found["executeCommandProvider"]["commands"]])
