"""How a command-line call ends when it fails."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from core.errors import DeskError


@contextmanager
def told_plainly() -> Iterator[None]:
    try:
        yield
    except DeskError as error:
        print(error, file=sys.stderr)
        raise typer.Exit(1) from None
    except (KeyboardInterrupt, typer.Abort):
        raise typer.Exit(130) from None
    except Exception:
        logging.getLogger(__name__).exception("Pocketdesk stopped. The next start resumes any order in flight.")
        raise typer.Exit(1) from None
