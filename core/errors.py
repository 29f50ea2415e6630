"""Errors, grouped by the caller's next move. Each message is a sentence fit to show a person."""

from dataclasses import dataclass

from core.language import tr, tr_context


class DeskError(Exception):
    """Something the desk expected could go wrong."""


class BadInput(DeskError):
    """Correct the input. Nothing was changed."""


class Unreadable(BadInput):
    """Words that code cannot read, though they may make sense to the agent."""


@dataclass(frozen=True)
class Choice:
    label: str
    words: str


class Unclear(BadInput):
    """Some typed words need replacing by one of the choices."""

    def __init__(self, message: str, typed: str, choices: tuple[Choice, ...] = ()) -> None:
        super().__init__(message)
        self.typed = typed
        self.choices = choices


class Unworkable(BadInput):
    """It cannot be done as asked. Each choice's words are a whole command for the nearest thing that can."""

    def __init__(self, message: str, *choices: Choice) -> None:
        super().__init__(message)
        self.choices = choices


class Ambiguous(Unclear):
    """The words have several good readings, so the person must pick."""


class UnknownSymbol(Unclear):
    """The data source answered, and does not know this symbol."""

    def __init__(self, typed: str, choices: tuple[Choice, ...] = ()) -> None:
        if choices:
            near = tr_context("between two choices", " or ").join(each.words for each in choices)
            message = tr(
                "I have no data for a symbol or company called “{typed}”; did you mean {near}?",
                typed=typed[:40],
                near=near,
            )
        else:
            message = tr("I have no data for a symbol or company called “{typed}”.", typed=typed[:40])
        super().__init__(message, typed, choices)


class Unavailable(DeskError):
    """Try later: a service did not answer. If an order was on its way, its fate is unknown."""


class NoData(Unavailable):
    """The source answered, and has nothing for this question."""


class Refused(DeskError):
    """The broker said no. Look the order up before believing it."""


class DiskFull(DeskError):
    """Wait for room: the transaction was not stored, though earlier ones were."""

    def __init__(self) -> None:
        super().__init__(tr("The desk's disk is full, or cannot be written to. Its owner must free some space."))


class CannotStart(DeskError):
    """Stop: the settings or the home need the owner's attention."""
