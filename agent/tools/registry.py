"""Typed functions as tools: the schema comes from the signature, and the description from the docstring."""

import inspect
import json
import logging
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from functools import cache, cached_property
from typing import Annotated, Any, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from agent.models.protocol import ToolSpec
from agent.tools.context import ToolContext
from core.clock import market_time
from core.errors import CannotStart, DeskError, Unclear
from core.language import tr
from core.messages import Message, Role, ToolCall
from core.money import plain

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Awaitable[object]])

# An id or a page. A model can write one that the database cannot hold.
Numbered = Annotated[int, Field(ge=1, le=1_000_000_000)]

_LONGEST_RESULT = 12_000


@dataclass(frozen=True)
class Tool:
    name: str
    category: str
    description: str
    # Shown while it runs; `{symbol}` is filled in.
    progress: str
    function: Callable[..., Awaitable[object]]

    @property
    def arguments(self) -> type[BaseModel]:
        return _arguments_of(self.function)

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, _parameters(self.arguments))


class Category(list[Tool]):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name

    def tool(self, progress: str) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            description = " ".join((function.__doc__ or "").split())
            self.append(Tool(function.__name__, self._name, description, progress, function))
            return function

        return register


class Toolbox:
    def __init__(
        self, tools: Iterable[Tool], off: Collection[str] = (), descriptions: Mapping[str, str] | None = None
    ) -> None:
        """`off` names tools or categories. Raises `CannotStart` for a name that is neither."""
        tools, descriptions = list(tools), descriptions or {}
        names = {tool.name for tool in tools}
        unknown = (set(off) - names - {tool.category for tool in tools}) | (set(descriptions) - names)
        if unknown:
            raise CannotStart(
                f"AGENT_TOOLS_OFF or AGENT_TOOL_DESCRIPTIONS: there is no tool called "
                f"{', '.join(sorted(unknown))}. The tools: {', '.join(sorted(names))}."
            )
        self._tools = {
            tool.name: replace(tool, description=descriptions.get(tool.name, tool.description))
            for tool in tools
            if tool.name not in off and tool.category not in off
        }

    @cached_property
    def specs(self) -> tuple[ToolSpec, ...]:
        return tuple(tool.spec for tool in self._tools.values())

    def only(self, names: Collection[str]) -> "Toolbox":
        return Toolbox(tool for tool in self._tools.values() if tool.name in names)

    def is_personal(self, call: ToolCall) -> bool:
        """Whether its result would be about the person, and not only about the market."""
        tool = self._tools.get(call.name)
        is_allocation = call.name == "chart" and not (call.parsed or {}).get("symbols")
        return tool is not None and (tool.category != "market" or is_allocation)

    def progress(self, call: ToolCall) -> str:
        tool, symbol = self._tools.get(call.name), str((call.parsed or {}).get("symbol", tr("it")))[:20]
        return tr(tool.progress, symbol=symbol) if tool else tr("thinking")

    async def run(self, call: ToolCall, context: ToolContext) -> Message:
        """A failure is a result too, so that the model can correct itself or say what is missing."""
        tool = self._tools.get(call.name)
        if tool is None:
            return failure(call, f"That call could not be used. Call one of: {', '.join(self._tools)}.")
        if call.parsed is None:
            return failure(call, "The arguments were not a JSON object.")
        try:
            given = {name: value for name, value in call.parsed.items() if value not in (None, "")}
            result = await tool.function(context, **dict(tool.arguments.model_validate(given)))
        except ValidationError as error:
            return failure(call, "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()))
        except Unclear as error:
            choices = ", ".join(choice.label for choice in error.choices)
            return failure(call, f"{error} Ask the person." + (f" Choices: {choices}." if choices else ""))
        except DeskError as error:
            return failure(call, str(error))
        except Exception:
            log.exception("The tool %s failed", call.name)
            return failure(call, "The tool broke. Say that this is unavailable.")
        text = as_data(result)
        if len(text) > _LONGEST_RESULT:
            text = as_data({"cut_short": "Only the start is shown.", "start": text[:_LONGEST_RESULT]})
        return Message(Role.TOOL, text, call_id=call.id)


def failure(call: ToolCall, why: str) -> Message:
    return Message(Role.TOOL, as_data({"error": why}), call_id=call.id, failed=True)


def as_data(value: object) -> str:
    """JSON in which no text can open or close a tag of the prompt."""
    return json.dumps(value, default=_plain, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _plain(value: object) -> str:
    if isinstance(value, Decimal):
        return plain(value)
    if isinstance(value, datetime):
        return market_time(value)
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} is not data")


@cache
def _arguments_of(function: Callable[..., Awaitable[object]]) -> type[BaseModel]:
    hints = get_type_hints(function, include_extras=True)
    _, *parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {p.name: (hints[p.name], ... if p.default is p.empty else p.default) for p in parameters}
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    return create_model(function.__name__, __config__=config, **fields)


@cache
def _parameters(arguments: type[BaseModel]) -> dict[str, Any]:
    schema = arguments.model_json_schema()
    properties = {name: _portable(each) for name, each in schema["properties"].items()}
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


def _portable(schema: dict[str, Any]) -> dict[str, Any]:
    """Without the unions, titles and defaults that some providers refuse. Optional means it can be left out."""
    chosen: dict[str, Any] = next((each for each in schema.get("anyOf", []) if each.get("type") != "null"), {})
    return {key: value for key, value in (chosen | schema).items() if key in ("type", "description", "enum", "items")}
