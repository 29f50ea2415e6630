"""Prompts are files, so that they can be read and changed without reading code."""

from functools import cache
from importlib.resources import files


@cache
def prompt(name: str) -> str:
    return (files(__name__) / f"{name}.md").read_text("utf-8").strip()


def has_prompt(name: str) -> bool:
    return (files(__name__) / f"{name}.md").is_file()
