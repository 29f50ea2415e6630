"""The manual against the product: links, names, shell commands, settings and code. test_docs_chat.py has the rest."""

import json
import re
import shlex
import tomllib
from importlib.util import find_spec
from io import StringIO

import pytest
import typer
from dotenv import dotenv_values
from PIL import Image

from agent.tools import ALL_TOOLS
from agent.tools.registry import Toolbox
from bot.cli import app
from bot.commands import COMMANDS
from bot.settings import Settings
from tests import manual, picture
from tests.shared import PROJECT
from tests.standins.models import calling
from tests.world import text

SPANS = list(manual.spans())
_PACKAGES = ("bot", "agent", "trading", "brokers", "market", "storage", "core")
# Other programs, whose commands are only split into words. `make install-check` runs those of the installers.
_OTHERS = ("pipx", "uv", "pip", "docker", "git", "ssh", "openssl", "sudo", "cp")
# Names in capitals that are not the desk's settings.
_NOT_SETTINGS = {"OLLAMA_CONTEXT_LENGTH", "EXTRAS"}


@pytest.fixture(scope="module")
def source():
    folders = (*_PACKAGES, "tests", "benchmarks")
    return "".join(path.read_text("utf-8") for each in folders for path in (PROJECT / each).rglob("*.py"))


def shell_commands():
    inline = r"(?:pocketdesk|make|python -m|pytest|pipx|uv|docker|\.venv/bin/\w+) (?!it ).*"
    lines = [each.text for each in SPANS if re.fullmatch(inline, each.text)]
    lines += [line.removeprefix("$ ") for _, block in manual.blocks("sh", "console") for line in block.splitlines()]
    for line in dict.fromkeys(lines):
        for command in line.split(" && "):
            # `[--tour]` is a flag that may be left out.
            words = shlex.split(re.sub(r"\[(--[^\]]+)\]", r"\1", command), comments=True)
            yield [each for each in words if not re.match(r"[A-Z_]+=", each)]


def parse(command, name, words):
    """As the program would, but that a call may be named without its arguments. Nothing is run."""
    if not words:
        return
    if not (subcommands := getattr(command, "commands", None)):
        command.make_context(name, words)
    elif words[0].startswith("-"):
        assert words[0] in [flag for each in command.params for flag in each.opts]
    else:
        parse(subcommands[words[0]], words[0], words[1:])


def test_every_link_leads_to_a_file_and_a_heading():
    links = [(page, link) for page in manual.PAGES for link in manual.links(page) if not link.startswith("https://")]
    assert len(links) > 100

    def is_broken(page, link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        return not target.is_file() or (anchor and anchor not in manual.anchors(target))

    assert [(page.name, link) for page, link in links if is_broken(page, link)] == []


def test_the_readme_leads_to_every_page():
    listed = {PROJECT / link for link in manual.links(PROJECT / "README.md")}
    assert set((PROJECT / "docs").glob("*.md")) - listed == set()


def test_every_test_that_the_docs_name_exists():
    named = [found for each in SPANS if (found := re.fullmatch(r"(?:tests/)?(test_\w+\.py)(?:::(\w+))?", each.text))]
    assert len(named) > 20
    for file, test in (each.groups("") for each in named):
        assert f"def {test}" in (PROJECT / "tests" / file).read_text("utf-8"), (file, test)


def test_every_path_and_name_of_the_code_exists(source):
    paths = [each.text for each in SPANS if re.fullmatch(rf"({'|'.join(_PACKAGES)}|tests|docs)/[\w./]*", each.text)]
    assert len(paths) > 40
    assert [each for each in paths if not (PROJECT / each).exists()] == []
    names = [each.text for each in SPANS if re.fullmatch(r"[A-Z][a-z]\w+(\.\w+)?|test_\w+", each.text)]
    assert [each for each in names if not re.search(rf"(class|def) {each.split('.')[-1]}\b", source)] == []


def test_every_shell_command_parses():
    program, makefile = typer.main.get_command(app), (PROJECT / "Makefile").read_text("utf-8")
    targets = " ".join(re.findall(r"^([a-z][a-z -]*):", makefile, re.MULTILINE)).split()
    extras = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    commands = [each for each in shell_commands() if each]
    assert len(commands) > 50
    for first, *words in commands:
        name, line = first.rpartition("/")[2], shlex.join([first, *words])
        if name == "pocketdesk":
            parse(program, name, words)
        elif "pocketdesk" in words and words[:2] == ["compose", "run"]:
            parse(program, name, words[words.index("pocketdesk") + 1 :])
        elif name == "make":
            assert set(words) <= set(targets), line
        elif name == "python":
            assert words[0] == "-m", line
            assert find_spec(words[1]), line
        elif name == "pytest":
            assert all((PROJECT / each.partition("::")[0]).exists() for each in words if "/" in each), line
        else:
            assert name in _OTHERS, line
            assert set(",".join(re.findall(r"\[(.+?)\]", line)).split(",")) <= {"", *extras}, line
            assert not any(re.fullmatch(r"pocketdesk(\[.*\])?", each) for each in words if "install" in words), line


def test_every_flag_is_one_of_the_programs():
    def flags_of(command):
        own = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        return own.union(*map(flags_of, getattr(command, "commands", {}).values()))

    about_us = [each for each in SPANS if each.page not in ("installing.md", "development.md", "performance.md")]
    named = {each.text.split()[0] for each in about_us if re.match(r"--\w", each.text)}
    assert len(named) > 10
    assert named - flags_of(typer.main.get_command(app)) == set()


def test_every_setting_exists_and_takes_the_value_that_is_shown(source, monkeypatch):
    def is_elsewhere(name):
        return name in _NOT_SETTINGS or re.search(rf"^{name}\b.* =|environ.*\"{name}\"", source, re.MULTILINE)

    named = {found[0] for each in SPANS if (found := re.match(r"[A-Z]{2,}[A-Z0-9]*_[A-Z0-9_]+(?==|$)", each.text))}
    assert len(named) > 50
    assert [each for each in named if each.lower() not in Settings.model_fields and not is_elsewhere(each)] == []

    lines = [line for _, block in manual.blocks("sh") for line in block.splitlines()]
    lines = [each for each in (*lines, *(span.text for span in SPANS)) if re.match(r"[A-Z_]+=(?!\S+ [\w.])", each)]
    assert len(lines) > 15
    for line in lines:
        ((name, value),) = dotenv_values(stream=StringIO(line)).items()
        if name.lower() not in Settings.model_fields:
            assert is_elsewhere(name), line
        elif value != "...":
            with monkeypatch.context() as patch:
                patch.setenv(name, value)
                settings = Settings()
            assert name.lower() in settings.model_fields_set, line
            Toolbox(ALL_TOOLS, settings.agent_tools_off.replace(",", " ").split(), settings.agent_tool_descriptions)


def test_every_block_is_of_a_kind_that_is_checked():
    """One with no language is output. test_webhooks.py runs the Python of its page."""
    assert manual.languages() <= {"", "sh", "console", "text", "python", "json", "markdown"}
    run_here_or_there = ("architecture.md", "your-data.md", "webhooks.md")
    assert [page for page, _ in manual.blocks("python") if page not in run_here_or_there] == []


def test_an_excerpt_is_what_its_file_says():
    blocks = (block for _, block in manual.blocks("python", "markdown"))
    excerpts = [found for each in blocks if (found := re.fullmatch(r"(?:#|<!--) (\S+/\S+).*\n((?s:.*))", each))]
    assert len(excerpts) >= 3
    for path, excerpt in (each.groups() for each in excerpts):
        assert "".join(excerpt.split()) in "".join((PROJECT / path).read_text("utf-8").split()), path


def run_block(page, containing):
    (block,) = [block for name, block in manual.blocks("python") if name == page and containing in block]
    exec(block, names := {})
    return names


async def test_the_example_of_a_command_works(world, monkeypatch):
    (command,) = run_block("architecture.md", "@commands.command")["commands"]
    monkeypatch.setitem(COMMANDS, command.name, command)
    assert text(await world.say(command.example)) == "KO\n\nConsumer Defensive"
    assert (await world.say("/sector")).kind == "question"


async def test_the_example_of_a_tool_works(open_world, model_server, monkeypatch):
    tools = run_block("architecture.md", "@tools.tool")["tools"]
    monkeypatch.setattr("bot.configuration.ALL_TOOLS", (*ALL_TOOLS, *tools))
    world = await open_world(**model_server.settings("together"))
    model_server.will(calling(("sector", {"symbol": "coca cola"})), "It sells drinks.")
    await world.say("what line of business is that company in")
    assert "Consumer Defensive" in json.dumps(model_server.requests[-1])


async def test_the_example_checks_a_real_export_of_the_audit_trail(world, tmp_path):
    await world.do("/buy 10 KO")
    file = (await world.say("/export audit")).file
    (tmp_path / file.name).write_bytes(file.content)
    assert run_block("your-data.md", "sha256")["entry"]
    (tmp_path / file.name).write_bytes(file.content.replace(b"KO", b"KX"))
    with pytest.raises(AssertionError):
        run_block("your-data.md", "sha256")


async def test_the_example_of_json_has_the_keys_of_a_real_fill(world):
    shown = {page: json.loads(block) for page, block in manual.blocks("json")}["terminal.md"]
    (fill,) = await world.do("/buy 10 KO")
    assert (shown["kind"], shown["data"].keys() - fill.data.keys()) == (fill.kind, set())


async def test_the_example_of_a_procedure_is_listed(world):
    (block,) = [block for page, block in manual.blocks("markdown") if page == "research.md"]
    (folder := world.settings.home / "procedures").mkdir(parents=True)
    (folder / "dip.md").write_text(block, "utf-8")
    assert "/procedure dip NVDA – Is it a dip?" in text(await world.say("/procedure"))


async def test_the_readmes_picture_shows_todays_cards(tmp_path):
    path = PROJECT / "docs" / "picture.png"
    with Image.open(path) as drawn:
        assert drawn.text["Description"] == picture.words_of(await picture.play(tmp_path)), "run `make picture`"
    assert path.stat().st_size < 300_000
