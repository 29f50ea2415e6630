"""The optional parts: whether each is installed, and the command that adds it to this very installation."""

import json
import os
import re
import shlex
import sys
from enum import Enum
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from core.language import tr


class Extra(Enum):
    """By its name in pyproject.toml, with the module that it brings."""

    KEYRING = "keyring"
    PERPS = "ccxt"
    SEMANTIC = "fastembed"
    VOICE = "faster_whisper"

    @property
    def is_installed(self) -> bool:
        """Looks without importing, which takes seconds."""
        return find_spec(self.value) is not None

    @property
    def how_to_add(self) -> str:
        """For whoever runs the machine: the command can hold its paths."""
        # uv and Docker drop any extra that is not named again.
        wanted = ",".join(each.name.lower() for each in Extra if each is self or each.is_installed)
        return tr(
            "To add the “{extra}” extra, stop the desk and run `{command}`.",
            extra=self.name.lower(),
            command=_command(wanted),
        )


def _command(extras: str) -> str:
    """Each installer leaves a file of its own in the environment."""
    environment = Path(sys.prefix)
    if (environment / "docker-image").exists():
        return f"docker compose build --build-arg EXTRAS={extras}"
    if (environment / "pipx_metadata.json").exists():
        installer = ["pipx", "install", "--force"]
    elif (environment / "uv-receipt.toml").exists():
        installer = ["uv", "tool", "install", "--compile-bytecode", "--python", "{}.{}".format(*sys.version_info)]
    elif find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install"]
    else:
        installer = ["uv", "pip", "install", "--python", sys.executable]
    return " ".join(map(_quoted, [*installer, *_requirement(extras)]))


def _requirement(extras: str) -> list[str]:
    """From where this copy came, as PEP 610 records it. The bare name, on a package index, would be a stranger's."""
    origin = json.loads(distribution("pocketdesk").read_text("direct_url.json") or "{}")
    if not (url := origin.get("url")):
        return [f".[{extras}]"]
    if origin.get("dir_info", {}).get("editable"):
        from urllib.request import url2pathname

        return ["--editable", f"{url2pathname(urlsplit(url).path)}[{extras}]"]
    # A password or a token; ssh needs its `git@`.
    url = re.sub(r"^(https?://)[^/]*@", r"\1", url)
    if vcs := origin.get("vcs_info"):
        url = "@".join(filter(None, [f"{vcs['vcs']}+{url}", vcs.get("requested_revision")]))
    return [f"pocketdesk[{extras}] @ {url}"]


def _quoted(word: str) -> str:
    if os.name == "nt":
        return word if re.fullmatch(r"[\w.:\\-]+", word) else f'"{word}"'
    return shlex.quote(word)
