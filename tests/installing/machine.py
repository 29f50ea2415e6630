"""A user's machine: a folder with the installers, a clone, and nothing of this checkout on any path."""

import os
import subprocess
import sys
from functools import cached_property
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]


class Failed(Exception):
    pass


def expect(holds, what):
    if not holds:
        raise Failed(what)


class Machine:
    def __init__(self, folder):
        self.folder, self.elsewhere = folder, folder / "elsewhere"
        self.elsewhere.mkdir()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "VIRTUAL_ENV", "MAKE", "GIT_"))}
        self.environment = inherited | {
            "PATH": os.pathsep.join([str(folder / "installers" / "bin"), os.environ["PATH"]]),
            "PIPX_HOME": str(folder / "pipx"),
            "PIPX_BIN_DIR": str(folder / "pipx-bin"),
            "PIPX_MAN_DIR": str(folder / "pipx-man"),
            # Or it would hand the work to uv, which is checked apart.
            "PIPX_DEFAULT_BACKEND": "pip",
            "UV_TOOL_DIR": str(folder / "uv"),
            "UV_TOOL_BIN_DIR": str(folder / "uv-bin"),
        }

    def run(self, *command, cwd=None, environment=None, code=0, typed=""):
        """What it printed. `code` is the exit status that it must have."""
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd or self.elsewhere,
            env=environment or self.environment,
            input=typed,
            capture_output=True,
            encoding="utf-8",
            timeout=1800,
        )
        printed = done.stdout + done.stderr
        expect(done.returncode == code, f"{command} ended with {done.returncode}:\n{printed[-4000:]}")
        return done.stdout if code == 0 else printed

    def python(self, version):
        try:
            return self.run(f"python{version}", "-c", "import sys; print(sys.executable)").strip()
        except (FileNotFoundError, Failed):
            raise Failed(f"This check needs a python{version} on the PATH.") from None

    @cached_property
    def installers(self):
        self.run(sys.executable, "-m", "venv", self.folder / "installers")
        self.run(self.folder / "installers" / "bin" / "pip", "install", "--no-compile", "pipx", "uv")
        return self.folder / "installers" / "bin"

    @cached_property
    def repository(self):
        """The working tree as a commit, so that what is not yet committed is checked too."""
        bare = self.folder / "pocketdesk.git"
        self.run("git", "init", "--bare", "--template=", bare)
        (bare / "info").mkdir()
        (bare / "info" / "exclude").write_text(".venv\n")
        git = ("git", f"--git-dir={bare}", f"--work-tree={PROJECT}", "-c", "user.name=x", "-c", "user.email=x@invalid")
        self.run(*git, "add", "--all", cwd=PROJECT)
        self.run(*git, "commit", "--no-gpg-sign", "--message=As it stands", cwd=PROJECT)
        return bare

    def clone(self, name):
        self.run("git", "clone", self.repository, self.folder / name)
        return self.folder / name
