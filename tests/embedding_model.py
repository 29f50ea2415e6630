"""The real embedding model, kept in the virtual environment. `python -m tests.embedding_model` fetches it."""

import sys
from pathlib import Path

import pytest

from agent.recall.embedder import MODEL, Embedder
from core.extras import Extra

FOLDER = Path(sys.prefix) / "models"
# Written once the model has loaded, so that half a download is never taken for it.
_FETCHED = FOLDER / "fetched"

needs_the_model = pytest.mark.skipif(
    not (Extra.SEMANTIC.is_installed and _FETCHED.exists()),
    reason=f"{MODEL} has not been downloaded, or fastembed is missing; `make embedding-model` fetches both",
)

if __name__ == "__main__":
    _FETCHED.unlink(missing_ok=True)
    try:
        Embedder(FOLDER)
    except Exception as error:  # noqa: BLE001
        print(f"{MODEL} could not be fetched, so the tests of meaning will skip: {error}", file=sys.stderr)
    else:
        _FETCHED.touch()
