#!/bin/sh
# Builds the wheel, installs it in a new environment, and has the demo reach a fill from another folder.
set -eu
project=$(pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$PYTHON" -m pip wheel --quiet --no-deps --wheel-dir "$work/dist" .
"$PYTHON" -m venv "$work/env"
"$work/env/bin/python" -m pip install --quiet -c constraints.txt "$work"/dist/*.whl
cd "$work"
TMPDIR=$work PYTHONPATH=$project/tests/offline env/bin/pocketdesk demo --tour --json </dev/null >cards.jsonl
env/bin/python - <<'CHECK'
import json, pathlib
from agent.prompts import prompt

cards = [json.loads(line) for line in open("cards.jsonl")]
assert [card["kind"] for card in cards] == ["quote", "proposal", "fill"], cards
assert pathlib.Path(cards[1]["files"][0]).read_bytes().startswith(b"\x89PNG")
assert "Pocketdesk" in prompt("system")
print("The installed wheel reached a fill:", cards[2]["text"].splitlines()[0])
CHECK
