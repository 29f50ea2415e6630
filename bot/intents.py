"""What an event asks for, as far as its words or its button tell before anything is looked up."""

import re

from bot.incoming import Incoming
from bot.plain_words import Situation, understand
from core.han import HAN
from core.typed_text import tidy

BUTTON = re.compile(r"([a-z0-9]{1,16}):([0-9]{1,15}):([0-9]{1,9})")
# Pressing one of these turns its card into the answer.
IN_PLACE = ("redo:", "reject:", "ruleyes:", "ruleno:")


def split_command(text: str) -> tuple[str, str]:
    # Chinese is typed without spaces, as in `/quote英伟达`.
    name, _, words = re.sub(rf"^([A-Za-z]+)(?=[{HAN}])", r"\1 ", text[1:]).partition(" ")
    return name.partition("@")[0].lower(), " ".join(words.split())


def command_named_by(text: str) -> str:
    """As far as the words alone can tell; empty if they cannot."""
    start = tidy(text[:200])
    if start.startswith("/"):
        return split_command(start)[0]
    meaning = understand(start, Situation())
    return split_command(meaning.command)[0] if meaning else ""


def proposal_approved_by(incoming: Incoming) -> int | None:
    pressed = BUTTON.fullmatch(incoming.press or "")
    return int(pressed[2]) if pressed and pressed[1] in ("approve", "confirm") else None
