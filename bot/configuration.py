"""The settings in force: the environment outranks what was saved from chat, which outranks the default."""

from dataclasses import dataclass, fields
from decimal import Decimal
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar
from zoneinfo import ZoneInfo

from agent.models.client import Model
from agent.models.providers import Profile
from agent.tools import ALL_TOOLS
from agent.tools.registry import Toolbox
from agent.turns import Agent
from bot.settings import SavedModel, Settings, listed
from core.clock import NEW_YORK
from core.errors import BadInput, CannotStart
from core.limits import CostCaps
from core.people import Person
from market.news import SOURCES
from storage import saved_settings
from storage.codec import revive
from storage.db import Database
from storage.home import Home

T = TypeVar("T")
Job = Literal["chat", "research"]

TOOLS, NEWS_SOURCES = "agent_tools_off", "news_sources_off"
DEFAULT_MODEL = "default"


@dataclass(frozen=True)
class Held(Generic[T]):
    value: T
    by: Literal["the environment", "chat", "default"]


class Configuration:
    def __init__(self, settings: Settings, db: Database, can_search: bool = False) -> None:
        self._settings, self._db = settings, db
        # Not switched off, but absent: the desk lacks what they need.
        self.absent_tools = frozenset(() if can_search else ("web_search",))
        self._saved: dict[str, Any] = {}
        self._models: dict[Profile, Model] = {}
        self.agent: Agent | None = None
        self.why_no_agent = ""

    async def load(self) -> None:
        """Raises `CannotStart` for a setting that names no tool or source."""
        if set(listed(self._settings.news_sources_off)) - set(SOURCES):
            raise CannotStart(f"NEWS_SOURCES_OFF can name only: {', '.join(SOURCES)}.")
        self._saved = await saved_settings.load_all(self._db.reader)
        off = self.switched_off(TOOLS).value | self.absent_tools
        toolbox = Toolbox(ALL_TOOLS, off, self._settings.agent_tool_descriptions)
        try:
            model = self.model_for("chat")
        except BadInput as missing:
            self.agent, self.why_no_agent = None, str(missing)
            return
        settings, own = self._settings, self.chosen("chat") == DEFAULT_MODEL
        history_tokens = (own and settings.agent_history_tokens) or model.profile.provider.history_tokens
        self.agent = Agent(model, toolbox, history_tokens, settings.agent_max_steps, settings.agent_turn_seconds)
        self.why_no_agent = ""

    async def close(self) -> None:
        for model in self._models.values():
            await model.close()

    @property
    def chat_model(self) -> Model | None:
        return self.agent.model if self.agent else None

    def saved(self, name: str) -> Any:
        return self._saved.get(name)

    async def save(self, **values: object) -> None:
        """It holds from the next turn on, in any thread."""
        async with self._db.transaction() as tx:
            for name, value in values.items():
                await saved_settings.put(tx, name, value)
        await self.load()

    def timezone_of(self, person: Person) -> Held[str]:
        if person.role == "owner" and self._settings.pocketdesk_timezone:
            return Held(self._settings.pocketdesk_timezone, "the environment")
        return (
            Held(person.preferences.timezone, "chat") if person.preferences.timezone else Held(NEW_YORK.key, "default")
        )

    def zone_of(self, person: Person) -> ZoneInfo:
        return ZoneInfo(self.timezone_of(person).value)

    def switched_off(self, setting: str) -> Held[frozenset[str]]:
        if named := listed(getattr(self._settings, setting)):
            return Held(frozenset(named), "the environment")
        return Held(frozenset(self._saved.get(setting, ())), "chat" if setting in self._saved else "default")

    def cost_cap(self, name: str) -> Held[Decimal]:
        """Of a field of `CostCaps`."""
        setting = f"cost_{name}_limit"
        if (named := getattr(self._settings, setting)) is not None:
            return Held(Decimal(named), "the environment")
        if setting in self._saved:
            return Held(Decimal(self._saved[setting]), "chat")
        return Held(getattr(CostCaps(), name), "default")

    def cost_caps(self) -> CostCaps:
        return CostCaps(**{each.name: self.cost_cap(each.name).value for each in fields(CostCaps)})

    @property
    def procedures_folder(self) -> Path:
        return Home(self._settings.home).procedures

    @property
    def saved_models(self) -> dict[str, SavedModel]:
        return revive(dict[str, SavedModel], self._saved.get("models", {}))

    def chosen(self, job: Job) -> str:
        """Research follows chat until it is given a model of its own."""
        name: str = self._saved.get(f"{job}_model") or (self.chosen("chat") if job == "research" else DEFAULT_MODEL)
        return name

    def profile(self, name: str) -> Profile:
        """Raises `BadInput` saying what is missing."""
        if name != DEFAULT_MODEL and name not in self.saved_models:
            raise BadInput(f"There is no model called “{name[:40]}”; /model lists them.")
        return self.profile_of(self.saved_models.get(name))

    def profile_of(self, saved: SavedModel | None) -> Profile:
        return self._settings.model_profile(saved)

    def model_for(self, job: Job) -> Model:
        profile = self.profile(self.chosen(job))
        return self._models.setdefault(profile, Model(profile))
