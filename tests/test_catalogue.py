"""Every message has its Chinese, and no English reaches a card unmarked."""

import ast
import logging
import re
from string import Formatter

import pytest

from agent.tools import ALL_TOOLS
from bot.locales import FILES
from bot.logs import _Redacting
from core.errors import BadInput
from core.language import Language, speaking, tr
from core.secrets import Redactor
from tests import catalogue
from tests.shared import PROJECT

# By name: which of its arguments people read. None is all of them.
SHOWN = {"Card": [1], "Text": [0], "Button": [0], "Item": None, "Fields": None, "Table": None, "Choice": [0]}
SHOWN |= {"Violation": [3], "error_card": [0], "announce": [3, 4], "tell": [3, 4], "Ruling": [1], "Point": [0, 1, 2]}
SHOWN |= {name: [0] for name in ("BadInput", "Unreadable", "Unworkable", "Ambiguous", "Unavailable", "NoData")}
SHOWN |= {name: [0] for name in ("Refused", "ModelDown", "OverBudget", "Malformed")}
# What these raise is read by the model, by whoever runs the desk, or in the log.
NEVER_IN_CHAT = (
    "bot/backup_cli.py",
    "storage/backups.py",
    "agent/tools/",
    "agent/research/engine.py",
    "agent/research/forms.py",
    "market/recording.py",
)
NEVER_IN_CHAT += (
    "bot/broker_services.py",
    "bot/checks.py",
    "bot/data_cli.py",
    "bot/setup.py",
    "bot/webhooks/reporting.py",
)
NEVER_IN_CHAT += ("bot/platforms/discord/gateway.py", "bot/platforms/telegram/polling.py")
NEVER_IN_CHAT += ("bot/platforms/discord/sending.py", "bot/platforms/telegram/sending.py")
IN_BOTH_LANGUAGES = {"Language · 语言"}


@pytest.fixture(scope="module")
def chinese():
    return catalogue.read(FILES[Language.CHINESE])


def places(message):
    return {(name, form) for _, name, form, _ in Formatter().parse(message) if name is not None}


def last(texts):
    return texts if isinstance(texts, str) else texts[-1]


def words_in(node):
    """The literals that would be shown as they are: not those that a call, a key or a comparison takes."""
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.IfExp(_, body, otherwise):
            yield from (*words_in(body), *words_in(otherwise))
        case ast.ListComp(element) | ast.GeneratorExp(element) | ast.FormattedValue(element):
            yield from words_in(element)
        case ast.Call(ast.Attribute(_, "join"), [parts]):
            yield from words_in(parts)
        case ast.JoinedStr() | ast.BinOp() | ast.BoolOp() | ast.List() | ast.Tuple() | ast.Starred():
            yield from (text for child in ast.iter_child_nodes(node) for text in words_in(child))


def unmarked(source):
    for node in ast.walk(ast.parse(source)):
        name = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else None
        if name in catalogue.KEYWORDS and isinstance(node.args[0], ast.JoinedStr):
            yield ast.unparse(node)
        for index, argument in enumerate(node.args) if name in SHOWN else ():
            if SHOWN[name] is None or index in SHOWN[name]:
                texts = set(words_in(argument)) - IN_BOTH_LANGUAGES
                yield from (each for each in texts if re.search(r"(?<![/\w])[A-Za-z][a-z]", each))


def test_the_catalogue_has_every_message_and_no_other(chinese):
    used = {(each.id, each.context) for each in catalogue.messages(catalogue.sources()) if each.id}
    assert used == {(each.id, each.context) for each in chinese if each.id and last(each.string) and not each.fuzzy}


def test_each_translation_is_chinese_and_has_the_places_and_commands_of_its_english(chinese):
    for each in filter(lambda each: each.id, chinese):
        english, translated = last(each.id), last(each.string)
        assert places(translated) == places(english), english
        assert set(re.findall(r"(?<![\w}])/[a-z]+", english)) <= set(re.findall(r"/[a-z]+", translated)), english
        assert not translated.isascii() or not re.search(r"[a-z]{3} [a-z]", re.sub(r"{.*?}|/.*", "", english)), english


def test_what_each_tool_shows_while_it_runs_has_its_chinese(chinese):
    assert [each.name for each in ALL_TOOLS if each.progress not in chinese] == []


def test_no_english_is_shown_without_going_through_the_catalogue():
    paths = {path.relative_to(PROJECT).as_posix(): path for path in catalogue.sources()}
    found = {name: list(unmarked(path.read_text("utf-8"))) for name, path in paths.items()}
    assert {name: texts for name, texts in found.items() if texts and not name.startswith(NEVER_IN_CHAT)} == {}


@pytest.mark.parametrize(
    "source",
    ['Text(f"Sold {n}")', 'Button("Go on" if a else tr("Stop"), "/x")', 'tr(f"Sold {n}")', 'Fields([("Cash", a)])'],
)
def test_unmarked_english_is_found(source):
    assert len(list(unmarked(source))) == 1


def test_a_persons_braces_stay_text_and_the_log_stays_english():
    with speaking(Language.CHINESE):
        error = BadInput(tr("Paper book “{name}”", name="{0.__class__}"))
    record = logging.LogRecord("desk", logging.WARNING, "", 0, "Failed: %s", (error,), None)
    assert str(error) == "模拟账户“{0.__class__}”"
    assert _Redacting(Redactor([])).format(record).endswith("Failed: Paper book “{0.__class__}”")
