"""The Dockerfile's build stage, run with no engine: its absolute paths are moved under a folder."""

import json
import os
import re
import shutil
from pathlib import Path

from tests.installing.machine import expect


def stages(context):
    """Each is a list of instructions with their arguments, FROM first."""
    text = (context / "Dockerfile").read_text("utf-8").replace("\\\n", " ")
    lines = re.findall(r"^([A-Z]+) +(.*)$", text, re.MULTILINE)
    starts = [index for index, (word, _) in enumerate(lines) if word == "FROM"]
    return [lines[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def _ignored(context):
    """As in Docker, a pattern starts at the context's root, and takes a folder with all that is in it."""
    patterns = re.findall(r"^[^#\s].*$", (context / ".dockerignore").read_text("utf-8"), re.MULTILINE)
    expect(not any(each.startswith("!") for each in patterns), "exceptions in .dockerignore are not understood here")
    paths = {path for pattern in patterns for path in context.glob(pattern.strip("/"))}
    return lambda folder, names: [name for name in names if Path(folder, name) in paths]


def build(machine, context, root, **arguments):
    """Gives the program that the last stage would start. That stage's RUN steps need root and are not run."""
    building, last = stages(context)
    version = re.fullmatch(r"python:(3\.\d+)-slim AS build", building[0][1])[1]
    expect(last[0][1] == f"python:{version}-slim", "the stages differ, so the environment would lose its Python")
    (root / "bin").mkdir(parents=True)
    (root / "bin" / "python").symlink_to(Path(machine.python(version)).resolve())
    environment = machine.environment | {"PATH": os.pathsep.join([str(root / "bin"), os.environ["PATH"]])}
    folder = root
    for word, rest in building[1:]:
        moved = re.sub(r"(?<!\S)/", f"{root}/", rest)
        if word == "WORKDIR":
            folder = Path(moved)
        elif word == "ARG":
            name, _, default = rest.partition("=")
            environment[name] = arguments.pop(name, default.strip('"'))
        elif (word, rest) == ("COPY", ". ."):
            shutil.copytree(context, folder, ignore=_ignored(context))
            expect(not (folder / ".env").exists(), "secrets would be sent to the builder")
        else:
            expect(word == "RUN", f"{word} {rest} is not understood here")
            machine.run("sh", "-c", moved, cwd=folder, environment=environment)
    expect(not arguments, f"the Dockerfile takes no {arguments}")

    # Only what is copied reaches the image, and an environment cannot be moved.
    settings = dict(last)
    copied, place = re.fullmatch(r"--from=build (\S+) (\S+)", settings["COPY"]).groups()
    on_the_path = re.search(r"\bPATH=([^:]+):", settings["ENV"])[1]
    expect(copied == place and on_the_path.startswith(place), "the image's PATH misses what was built")
    shutil.rmtree(folder)
    return Path(f"{root}{on_the_path}", *json.loads(settings["ENTRYPOINT"]))
