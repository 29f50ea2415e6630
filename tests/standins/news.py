"""NewsAPI, Massive and Brave. Each holds `stories`, finds them as its service would, and keeps to its free plan."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

from aiohttp import web
from jsonschema import Draft202012Validator

from tests.shared import CONTRACTS
from tests.standins.data_service import DataService


@dataclass(frozen=True)
class Story:
    title: str
    at: datetime | None
    url: str
    # What a search by words must include, and what Massive files it under.
    about: str = "Coca-Cola"
    ticker: str = "KO"
    publisher: str = "Reuters"
    text: str = ""

    @property
    def stamp(self):
        return self.at and f"{self.at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


class _NewsService(DataService):
    def __init__(self, clock):
        super().__init__()
        self.clock, self.stories, self.served, self.paid = clock, [], [], False

    def over_limit(self, requests, within):
        now = self.clock.now()
        if not self.paid and sum(now - each < within for each in self.served) >= requests:
            return True
        self.served.append(now)
        return False

    def since(self, start):
        first = datetime.fromisoformat(start).replace(tzinfo=UTC)
        return sorted((each for each in self.stories if each.at >= first), key=lambda each: each.at, reverse=True)


class NewsApiServer(_NewsService):
    KEY = "5c0ffee05c0ffee05c0ffee05c0ffee0"

    def answer(self, request):
        query = request.query
        if request.path != "/v2/everything":
            return self.no_such_path(request)
        self.allow(request, "q", "searchIn", "from", "to", "language", "sortBy", "pageSize", "page")
        if request.headers.get("X-Api-Key") != self.KEY:
            return self._error(401, "apiKeyInvalid" if "X-Api-Key" in request.headers else "apiKeyMissing")
        if (
            not 0 < len(query.get("q", "")) <= 500
            or query["q"].count('"') % 2
            or not 0 < int(query.get("pageSize", 100)) <= 100
            or query.get("sortBy", "publishedAt") not in ("relevancy", "popularity", "publishedAt")
            or not set(query.get("searchIn", "title").split(",")) <= {"title", "description", "content"}
        ):
            return self._error(400, "parameterInvalid")
        if query["from"] < str((self.clock.now() - timedelta(days=30)).date()):
            return self._error(426, "parameterInvalid")
        if self.over_limit(50, timedelta(hours=12)):
            return self._error(429, "rateLimited")
        articles = [
            {"source": {"id": None, "name": s.publisher}, "title": s.title, "url": s.url, "publishedAt": s.stamp}
            for s in self.since(query["from"])
            if s.about in re.findall(r'"([^"]+)"', query["q"])
            and (self.paid or self.clock.now() - s.at >= timedelta(hours=24))
        ]
        return web.json_response({"status": "ok", "totalResults": len(articles), "articles": articles})

    def _error(self, status, code):
        return web.json_response({"status": "error", "code": code, "message": "See the docs."}, status=status)


@cache
def _massive_contract():
    path = CONTRACTS / "massive" / "news-openapi.json"
    return json.loads(path.read_text())["paths"]["/v2/reference/news"]["get"] if path.exists() else None


class MassiveServer(_NewsService):
    KEY = "mAssIve_0123456789abcdefghijklmn"

    def answer(self, request):
        query = request.query
        if request.path != "/v2/reference/news":
            return self.no_such_path(request)
        self.allow(request, "ticker", "published_utc.gte", "order", "sort", "limit")
        if request.headers.get("Authorization") != f"Bearer {self.KEY}":
            return self._error(401, "Unknown API Key")
        if self.over_limit(5, timedelta(minutes=1)):
            return self._error(429, "Too many requests a minute.")
        results = [self._article(s) for s in self.since(query["published_utc.gte"]) if s.ticker == query["ticker"]]
        results = results[:: 1 if query.get("order") == "desc" else -1][: int(query.get("limit", 10))]
        body = {"status": "OK", "request_id": "1", "count": len(results)} | ({"results": results} if results else {})
        self._check(query, body)
        return web.json_response(body)

    def _article(self, story):
        publisher = {"name": story.publisher, "logo_url": story.url, "homepage_url": story.url}
        fields = {"title": story.title, "published_utc": story.stamp, "article_url": story.url}
        return {"id": "1", "author": "A. Writer", "publisher": publisher, "tickers": [story.ticker], **fields}

    def _check(self, query, body):
        if (contract := _massive_contract()) is None:
            return
        schemas = {each["name"]: each["schema"] for each in contract["parameters"]}
        pairs = [(schemas[name], int(value) if name == "limit" else value) for name, value in query.items()]
        pairs.append((contract["responses"]["200"]["content"]["application/json"]["schema"], body))
        for schema, value in pairs:
            # Its two kinds of date differ in `format` alone, so a date would match both.
            schema = {"anyOf": schema["oneOf"]} if "oneOf" in schema else schema
            self.violations += [each.message for each in Draft202012Validator(schema).iter_errors(value)]

    def _error(self, status, message):
        return web.json_response({"status": "ERROR", "request_id": "1", "error": message}, status=status)


class BraveServer(_NewsService):
    KEY = "brave-0123456789-abcdefghijklm"

    def __init__(self, clock):
        super().__init__(clock)
        # How many of the coming requests are too soon after another.
        self.too_soon = 0

    def answer(self, request):
        query, most = request.query, {"/res/v1/web/search": 20, "/res/v1/news/search": 50}.get(request.path)
        if most is None:
            return self.no_such_path(request)
        self.allow(request, "q", "count", "offset", "freshness")
        if request.headers.get("X-Subscription-Token") != self.KEY:
            return self._error(422, "SUBSCRIPTION_TOKEN_INVALID")
        if (
            not 0 < len(query.get("q", "")) <= 400
            or len(query["q"].split()) > 50
            or not 0 < int(query.get("count", 20)) <= most
            or query.get("freshness", "pd") not in ("pd", "pw", "pm", "py")
        ):
            self.violations.append(f"Brave refuses {dict(query)}")
            return self._error(422, "VALIDATION")
        if self.too_soon:
            self.too_soon -= 1
            return self._error(429, "RATE_LIMITED")
        results = [
            {"title": s.title, "url": s.url}
            | ({"description": s.text} if s.text else {})
            | ({"page_age": s.stamp.removesuffix("Z")} if s.at else {})
            for s in self.stories
            if s.about.casefold() in query["q"].casefold()
        ][: int(query.get("count", 20))]
        if "news" in request.path:
            return web.json_response({"type": "news", "results": results})
        return web.json_response({"type": "search"} | ({"web": {"results": results}} if results else {}))

    def _error(self, status, code):
        body = {"type": "ErrorResponse", "error": {"code": code, "status": status, "detail": "See the docs."}}
        return web.json_response(body, status=status)
