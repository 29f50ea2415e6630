"""What Windows would do differently, as far as it can be arranged or read here."""

import ast
import re
import subprocess

from tests.process import PROGRAM, environment
from tests.shared import PROJECT

_PACKAGES = ("bot", "agent", "trading", "brokers", "market", "storage", "core")
_POSIX_ONLY = re.compile(
    r"\b(?:import|from) (?:fcntl|pwd|grp|resource|termios|tty|pty)\b|\.add_signal_handler\(|\bos\.(?:fork|gete?uid|"
    r"killpg|setsid|uname|chown|fchmod|getloadavg|statvfs)\b|\bsignal\.SIG(?!INT|TERM|_)|[\"']/tmp\b|[:\"' ]%-[dmHIj]"
)


def sources():
    return [path for package in _PACKAGES for path in (PROJECT / package).rglob("*.py")]


def test_nothing_that_only_posix_has_is_used():
    assert [(path.name, found) for path in sources() for found in _POSIX_ONLY.findall(path.read_text("utf-8"))] == []


def test_text_files_are_read_and_written_in_a_named_encoding():
    calls = [
        ast.unparse(node)
        for path in sources()
        if re.search(r"_text\(|open\(", source := path.read_text("utf-8")) and "Path" in source
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("read_text", "write_text", "fdopen")
    ]
    assert len(calls) > 5
    # A distribution's own files are always read as UTF-8.
    assert [each for each in calls if "utf-8" not in each and not each.startswith("distribution(")] == []


def test_a_pipe_carries_utf_8_whatever_the_systems_code_page_and_with_no_time_zones_of_its_own():
    like_windows = environment(PYTHONIOENCODING="cp1252", PYTHONTZPATH="", LC_ALL="C", PYTHONUTF8="0")
    done = subprocess.run(
        [PROGRAM, "demo", "--lang", "zh"], input="持仓\n".encode(), capture_output=True, env=like_windows, timeout=300
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert "持仓" in done.stdout.decode()
