"""Prompts are files, so that they can be read and changed without reading code."""

from functools import cache
from importlib.resources import files

from core.language import Language, spoken


@cache
def prompt(name: str) -> str:
    return (files(__name__) / f"{name}.md").read_text("utf-8").strip()


def in_their_language(instructions: str) -> str:
    """For a model whose words the person will read."""
    return f"{instructions}\n{prompt('chinese')}" if spoken() is Language.CHINESE else instructions


def has_prompt(name: str) -> bool:
    return (files(__name__) / f"{name}.md").is_file()
