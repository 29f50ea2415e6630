"""The form that a seat fills in. The decision is a field of it, and is never read out of prose."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, OnErrorOmit, ValidationError, model_validator

from agent.research.rosters import Seat
from core.research import Rating

MOST_CLAIMS, MOST_REBUTTALS, MOST_LISTED = 4, 8, 3
_SUM_WITHIN = Decimal("0.05")


class Unusable(Exception):
    """Its message goes back to the model, for a second try."""


def _share(value: object) -> object:
    """0.6, 60 and "60%" are the same."""
    text = str(value).strip()
    if not re.fullmatch(r"(?:\d*\.)?\d+ ?%?", text):
        return value
    number = Decimal(text.rstrip("% "))
    return number / 100 if number > 1 or text.endswith("%") else number


def _figure(value: object) -> object:
    found = re.fullmatch(r"\$?([\d,]*(?:\.\d+|\d))%?", str(value).strip())
    return (Decimal(found[1].replace(",", "")) or None) if found else None


def _confidence(value: object) -> object:
    if re.fullmatch(r"[2-9](\.\d+)?|10", str(value).strip()):
        raise ValueError("it could be out of 10 or out of 100, so give it from 0 to 1")
    return _share(value)


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _tone(value: object) -> str:
    word = str(value).strip().lower()
    return {"bullish": "positive", "bearish": "negative", "mixed": "neutral"}.get(word, word)


Texts = Annotated[list[str], BeforeValidator(_listed)]
Share = Annotated[Decimal, BeforeValidator(_share), Field(ge=0, le=1)]
Confidence = Annotated[Decimal, BeforeValidator(_confidence), Field(ge=0, le=1)]
Figure = Annotated[Decimal | None, BeforeValidator(_figure)]
Word = BeforeValidator(lambda value: re.sub(r"[ -]", "_", str(value).strip().lower()))
Ids = Annotated[list[str], BeforeValidator(lambda value: re.findall(r"F\d+", str(value).upper()))]


class ClaimForm(BaseModel):
    text: str
    facts: Ids = []

    @model_validator(mode="before")
    @classmethod
    def _from_bare_text(cls, value: object) -> object:
        return {"text": value} if isinstance(value, str) else value


class RebuttalForm(ClaimForm):
    claim: Annotated[str, Word]
    strength: Share


class ToneForm(BaseModel):
    fact: str
    sentiment: Annotated[Literal["positive", "negative", "neutral"], BeforeValidator(_tone)]
    confidence: Share


class TradeForm(BaseModel):
    entry: Figure = None
    size_percent: Figure = None
    stop: Figure = None
    target: Figure = None


class ScenarioForm(BaseModel):
    probability: Share
    text: str


class VerdictForm(BaseModel):
    rating: Annotated[Rating, Word]
    confidence: Confidence
    bull: ScenarioForm
    base: ScenarioForm
    bear: ScenarioForm
    would_change: Texts = Field(min_length=1)

    @model_validator(mode="after")
    def _sums_to_one(self) -> "VerdictForm":
        if abs(self.bull.probability + self.base.probability + self.bear.probability - 1) > _SUM_WITHIN:
            raise ValueError("the three probabilities must sum to 1")
        return self


class Form(BaseModel):
    about: str = ""
    summary: str = ""
    claims: list[ClaimForm] = []
    rebuttals: list[RebuttalForm] = []
    headlines: list[OnErrorOmit[ToneForm]] = []
    themes: Texts = []
    risks: Texts = []
    gaps: Texts = []
    assumptions: Texts = []
    trade: TradeForm | None = None
    verdict: VerdictForm | None = None


def object_of(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _several(item: Any, most: int, least: int = 1) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


def _one_of(*choices: object) -> dict[str, Any]:
    return {"enum": list(choices)}


_TEXT, _NUMBER = {"type": "string", "maxLength": 240}, {"type": "number"}
_TWENTIETHS = _one_of(*(n / 20 for n in range(21)))
_CITES = _several({"type": "string", "pattern": "^F[0-9]{1,2}$"}, 3)
_SCENARIO = object_of(probability=_TWENTIETHS, text=_TEXT)
_REBUTTAL = {"text": _TEXT, "facts": _CITES, "strength": _TWENTIETHS}
_LISTED = '["<a few words>"]', _several(_TEXT, MOST_LISTED)
# Each part as the prompt shows it, and as a schema. No example has a value that a small model could copy.
PARTS: dict[str, tuple[str, dict[str, Any]]] = {
    "claims": (
        f'[{{"text":"<one sentence>","facts":["<fact id>"]}}] (up to {MOST_CLAIMS})',
        _several(object_of(text=_TEXT, facts=_CITES), MOST_CLAIMS),
    ),
    "rebuttals": (
        '[{"claim":"<claim id>","text":"<one sentence>","facts":["<fact id>"],"strength":<0 to 1>}]',
        _several(object_of(claim=_TEXT, **_REBUTTAL), MOST_CLAIMS),
    ),
    "headlines": (
        '[{"fact":"<id>","sentiment":"positive|negative|neutral","confidence":<0 to 1>}] (one for each headline)',
        _several(
            object_of(
                fact=_CITES["items"], sentiment=_one_of("positive", "negative", "neutral"), confidence=_TWENTIETHS
            ),
            8,
            0,
        ),
    ),
    **dict.fromkeys(("themes", "risks", "gaps", "assumptions"), _LISTED),
    "trade": (
        '{"entry":<price>,"size_percent":<of the book>,"stop":<price>,"target":<price>} (all 0 for no trade)',
        object_of(entry=_NUMBER, size_percent=_NUMBER, stop=_NUMBER, target=_NUMBER),
    ),
    "verdict": (
        f'{{"rating":"{"|".join(Rating)}","confidence":<0 to 1>,"bull":S,"base":S,"bear":S,'
        '"would_change":["<something checkable>"]}, where S is {"probability":<0 to 1>,"text":"<a few words>"} '
        "and the three sum to 1",
        object_of(
            rating=_one_of(*Rating),
            confidence=_TWENTIETHS,
            bull=_SCENARIO,
            base=_SCENARIO,
            bear=_SCENARIO,
            would_change=_several(_TEXT, MOST_LISTED),
        ),
    ),
}


def instructions(seat: Seat) -> str:
    keys = ['"about": "<the name of what you studied>"', *(f'"{each}": {PARTS[each][0]}' for each in seat.gives)]
    return "\n".join(["Answer with one JSON object and nothing else. Its keys:", *keys, '"summary": "<two sentences>"'])


def schema(seat: Seat, opposed: Sequence[str]) -> dict[str, Any]:
    parts = {each: PARTS[each][1] for each in seat.gives}
    if "rebuttals" in parts and opposed:
        each_one = object_of(claim=_one_of(*opposed), **_REBUTTAL)
        parts["rebuttals"] = _several(each_one, min(len(opposed), MOST_CLAIMS))
    return object_of(about={"type": "string", "maxLength": 60}, **parts, summary=_TEXT)


def json_in(text: str) -> dict[str, Any]:
    """The first object after any thinking. Raises `Unusable`."""
    try:
        return dict(json.JSONDecoder(strict=False).raw_decode(text, text.index("{", text.rfind("</think>") + 1))[0])
    except (ValueError, RecursionError):
        raise Unusable("it was not a JSON object") from None


def read_form(text: str, seat: Seat, opposed: Sequence[str]) -> Form:
    """Raises `Unusable`. Parts that the seat was not asked for are dropped."""
    given = json_in(text)
    try:
        form = Form.model_validate({key: given[key] for key in ("about", "summary", *seat.gives) if given.get(key)})
    except ValidationError as error:
        first = error.errors()[0]
        raise Unusable(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    for part in ("claims", "verdict"):
        if part in seat.gives and not getattr(form, part):
            raise Unusable(f"{part} is missing")
    if opposed and not any(each.claim in opposed for each in form.rebuttals):
        raise Unusable(f"rebuttals must answer these claims: {', '.join(opposed)}")
    return form
