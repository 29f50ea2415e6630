"""Has a model check new headlines against the criteria that code cannot compute. Only its citations are shown."""

import asyncio
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from hashlib import sha256

from pydantic import BaseModel

from agent.budget import Budget, Feature
from agent.models.client import Model
from agent.models.faults import ModelDown
from agent.models.protocol import Ending, Prompt
from agent.prompts import prompt
from agent.research.forms import Confidence, Unusable, json_in, object_of
from agent.tools.registry import as_data
from core.clock import Clock
from core.errors import DeskError
from core.language import speaking, tr
from core.limits import LEAST_CONFIDENCE, SLOW_CHECKS_EVERY
from core.market import Headline
from core.messages import Message, Role
from core.tripwires import Finding, Tripwire
from market.news import News
from storage import people
from storage.db import Database
from trading.watching.firing import Outcome, record
from trading.watching.watcher import Watcher

log = logging.getLogger(__name__)

# Yesterday's news may not have reached whoever wrote the criterion.
_LOOKS_BACK, _OLDEST = timedelta(days=1), timedelta(days=14)
_REMEMBERED = 300
_ANSWER_TOKENS, _ANSWER_SECONDS, _LONGEST_HEADLINE = 400, 180, 300
_AT_ONCE = 3
# A provider's own words, which follow the desk's in an error, and are not stored.
_QUOTED_DETAIL = re.compile(r" ?[(（]“")
_CITATION = object_of(event={"type": "string"}, headline={"type": "string"}, confidence={"type": "number"})
_SCHEMA = object_of(happened={"type": "array", "items": _CITATION, "maxItems": 5})


class _Citation(BaseModel):
    event: str
    headline: str
    confidence: Confidence


class _Answer(BaseModel):
    happened: list[_Citation]


class Judge:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        watcher: Watcher,
        news: News,
        budget: Budget,
        model: Callable[[int], Model | None],
    ) -> None:
        self._db, self._clock, self._watcher, self._news, self._budget = db, clock, watcher, news, budget
        self._model = model
        self._checked_at: dict[int, datetime] = {}

    async def run(self) -> None:
        """One call for each person and symbol, and none where there is no new headline."""
        now, due = self._clock.now(), dict[tuple[int, str], list[Tripwire]]()
        self._checked_at = {key: at for key, at in self._checked_at.items() if now - at < SLOW_CHECKS_EVERY}
        for each in await self._watcher.tripwires():
            if not each.criterion.rule and each.standing.armed and each.id not in self._checked_at:
                self._checked_at[each.id] = now
                due.setdefault((each.person_id, each.symbol), []).append(each)
        turns, languages = asyncio.Semaphore(_AT_ONCE), await people.languages(self._db.reader) if due else {}

        async def one(watched: list[Tripwire]) -> None:
            try:
                async with turns:
                    with speaking(languages[watched[0].person_id]):
                        changed = [each for each in await self._outcomes(watched) if each.after != each.before]
                if changed:
                    async with self._db.transaction() as tx:
                        await record(tx, changed, self._clock.now())
            except Exception:
                log.exception("The headlines of %s could not be judged", watched[0].symbol)

        await asyncio.gather(*map(one, due.values()))

    async def _outcomes(self, watched: Sequence[Tripwire]) -> list[Outcome]:
        now = self._clock.now()
        try:
            if (model := self._model(watched[0].person_id)) is None:
                raise DeskError(tr("It takes a model to read headlines, and none is set up."))
            headlines = (await self._news.about(watched[0].instrument)).headlines
            unseen = {each.id: [h for h in headlines if _is_new(h, each, now)] for each in watched}
            asked = [each for each in watched if unseen[each.id]]
            shown = list(dict.fromkeys(h for each in asked for h in unseen[each.id]))
            cited = await self._ask(model, asked, shown) if asked else []
        except DeskError as error:
            # Nothing is marked as seen, so these headlines are judged once it works again.
            why = _QUOTED_DETAIL.split(str(error))[0]
            return [Outcome(each, replace(each, standing=each.standing.unchecked(why, now))) for each in watched]
        return [_outcome(each, unseen[each.id], [(h, c) for t, h, c in cited if t is each]) for each in watched]

    async def _ask(
        self, model: Model, asked: Sequence[Tripwire], shown: Sequence[Headline]
    ) -> list[tuple[Tripwire, Headline, Decimal]]:
        instrument, tab = asked[0].instrument, self._budget.tab(asked[0].person_id, Feature.MONITORING)
        events = {f"E{number}": each for number, each in enumerate(asked, 1)}
        headlines = {f"H{number}": each for number, each in enumerate(shown, 1)}
        question = {
            "company": f"{instrument.name} ({instrument.symbol})",
            "events": {key: each.criterion.words for key, each in events.items()},
            "headlines": {key: each.title[:_LONGEST_HEADLINE] for key, each in headlines.items()},
        }
        most_tokens = min(_ANSWER_TOKENS, model.profile.max_tokens)
        request = Prompt(prompt("judgement"), [Message(Role.USER, as_data(question))], (), most_tokens, _SCHEMA)
        for _ in range(2):
            try:
                async with model.slots, asyncio.timeout(_ANSWER_SECONDS):
                    answer = await model.complete(request, tab)
                if answer.ending is Ending.COMPLETE and not answer.warning:
                    return [
                        (events[each.event.strip().upper()], headlines[each.headline.strip().upper()], each.confidence)
                        for each in _Answer.model_validate(json_in(answer.message.text)).happened
                    ]
            except (Unusable, ValueError, KeyError):
                log.warning("A judgement of %s could not be read, or cited no headline", instrument.symbol)
            except TimeoutError:
                raise ModelDown(tr("The model gave no answer in time.")) from None
        raise ModelDown(tr("The model's answer could not be read or cited no headline, twice."))


def _digest(headline: Headline) -> str:
    return sha256(headline.title.casefold().encode(errors="replace")).hexdigest()[:10]


def _is_new(headline: Headline, tripwire: Tripwire, now: datetime) -> bool:
    earliest = max(tripwire.standing.judged_from or tripwire.set_at - _LOOKS_BACK, now - _OLDEST)
    return headline.published_at >= earliest and _digest(headline) not in tripwire.standing.judged


def _outcome(tripwire: Tripwire, unseen: Sequence[Headline], cited: Sequence[tuple[Headline, Decimal]]) -> Outcome:
    judged = (*tripwire.standing.judged, *map(_digest, unseen))[-_REMEMBERED:]
    findings = [
        Finding(
            tripwire.instrument,
            tripwire.purpose,
            tripwire.criterion,
            headline=headline,
            confidence=confidence,
            plan=tripwire.plan,
        )
        for headline, confidence in sorted(cited, key=lambda each: -each[1])
        if confidence >= LEAST_CONFIDENCE and headline in unseen
    ]
    standing = replace(tripwire.standing.checked(), judged=judged, armed=not findings)
    return Outcome(tripwire, replace(tripwire, standing=standing), findings[:1])
