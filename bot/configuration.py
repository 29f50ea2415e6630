"""The settings in force: the environment outranks what was saved from chat, which outranks the default."""

import re
from contextlib import suppress
from dataclasses import dataclass, fields
from decimal import Decimal
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, get_args
from zoneinfo import ZoneInfo

from agent.models.client import Model
from agent.models.faults import ModelDown
from agent.models.plan_faults import owners_only
from agent.models.providers import Profile
from agent.tools import ALL_TOOLS
from agent.tools.registry import Toolbox
from agent.turns import Agent
from bot.health import Health
from bot.model_profiles import CHATGPT, SavedModel, chatgpt_session, default_provider, model_profile
from bot.settings import Settings, names_in
from core.clock import NEW_YORK
from core.errors import BadInput, CannotStart
from core.language import in_english, tr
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
    def __init__(
        self, settings: Settings, db: Database, owner_id: int, health: Health, can_search: bool = False
    ) -> None:
        self._settings, self._db, self._owner_id, self._health = settings, db, owner_id, health
        self.chatgpt = chatgpt_session(settings)
        # Not switched off, but absent: the desk lacks what they need.
        self.absent_tools = frozenset(() if can_search else ("web_search",))
        self._saved: dict[str, Any] = {}
        self._models: dict[Profile, Model] = {}
        self._toolbox = Toolbox(())

    async def load(self) -> None:
        """Raises `CannotStart` for a setting that names no tool or source."""
        if set(names_in(self._settings.news_sources_off)) - set(SOURCES):
            raise CannotStart(f"NEWS_SOURCES_OFF can name only: {', '.join(SOURCES)}.")
        self._saved = await saved_settings.load_all(self._db.reader)
        off = self.switched_off(TOOLS).value | self.absent_tools
        self._toolbox = Toolbox(ALL_TOOLS, off, self._settings.agent_tool_descriptions)

    async def close(self) -> None:
        for model in self._models.values():
            await model.close()

    @property
    def agent(self) -> Agent | None:
        """The owner's."""
        return self.agent_for(self._owner_id)

    @property
    def why_no_agent(self) -> str:
        return self.why_no_agent_for(self._owner_id)

    def agent_for(self, person_id: int) -> Agent | None:
        try:
            name = self.name_for("chat", person_id)
            model = self._model(name)
        except BadInput:
            return None
        settings, own = self._settings, name == DEFAULT_MODEL
        history_tokens = (own and settings.agent_history_tokens) or model.profile.provider.history_tokens
        return Agent(model, self._toolbox, history_tokens, settings.agent_max_steps, settings.agent_turn_seconds)

    def why_no_agent_for(self, person_id: int) -> str:
        try:
            self.model_for("chat", person_id)
        except BadInput as missing:
            return str(missing)
        return ""

    def chat_model(self, person_id: int) -> Model | None:
        return agent.model if (agent := self.agent_for(person_id)) else None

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
        if named := names_in(getattr(self._settings, setting)):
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

    @property
    def model_names(self) -> list[str]:
        """A login to ChatGPT brings a model of that name."""
        has_login = self.chatgpt.is_wanted
        in_use = CHATGPT.name in (self.chosen("chat"), self.chosen("research"))
        return list(dict.fromkeys([DEFAULT_MODEL, *[CHATGPT.name] * (has_login or in_use), *self.saved_models]))

    @property
    def names_in_use(self) -> list[str]:
        """The owner's models, and those that members get instead."""
        names = [self.chosen(job) for job in get_args(Job)]
        for job in get_args(Job):
            with suppress(BadInput):
                names.append(self.name_for(job, None))
        return list(dict.fromkeys(names))

    def chosen(self, job: Job) -> str:
        """Research follows chat until it is given a model of its own. With no other model, a login is used."""
        if name := self._saved.get(f"{job}_model"):
            return str(name)
        if job == "research":
            return self.chosen("chat")
        is_alone = not default_provider(self._settings) and self.chatgpt.is_wanted
        return CHATGPT.name if is_alone else DEFAULT_MODEL

    def name_for(self, job: Job, person_id: int | None) -> str:
        """In place of the owner's plan, anyone else gets the first other model that works. Raises `BadInput`."""
        chosen = self.chosen(job)
        if person_id == self._owner_id or not self.is_plan(chosen):
            return chosen
        for name in (each for each in (self.chosen("chat"), *self.model_names) if not self.is_plan(each)):
            with suppress(BadInput):
                self.profile(name)
                return name
        raise BadInput(owners_only())

    def is_plan(self, name: str) -> bool:
        saved = self._named(name)
        return (saved.provider if saved else default_provider(self._settings)) == CHATGPT.name

    def profile(self, name: str) -> Profile:
        """Raises `BadInput` saying what is missing."""
        if self.is_plan(name) and (trouble := self.chatgpt.trouble):
            raise BadInput(trouble)
        return self.profile_of(self._named(name))

    def profile_of(self, saved: SavedModel | None) -> Profile:
        return model_profile(self._settings, saved)

    def model_for(self, job: Job, person_id: int) -> Model:
        return self._model(self.name_for(job, person_id))

    def _model(self, name: str) -> Model:
        profile = self.profile(name)
        if profile not in self._models:
            self._models[profile] = Model(profile, on_outcome=self._note)
        return self._models[profile]

    def _note(self, error: ModelDown | None) -> None:
        # The provider's own words, in brackets, can echo the message, so only its writer sees them.
        problem = re.sub(r" \(“.*”\)", "", self._settings.redactor(str(in_english(error)))) if error else None
        self._health.note("Model", problem)

    def _named(self, name: str) -> SavedModel | None:
        known = {DEFAULT_MODEL: None, CHATGPT.name: SavedModel(CHATGPT.name), **self.saved_models}
        if name not in known:
            raise BadInput(tr("There is no model called “{name}”; /model lists them.", name=name[:40]))
        return known[name]
