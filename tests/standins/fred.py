"""FRED's two hosts in one: the API, which needs a key, and the CSV behind its charts, which takes none."""

import re
from datetime import date

from aiohttp import web

from tests.standins.data_service import DataService

KEY = "0f1e2d3c4b5a69788796a5b4c3d2e1f0"


def _error(message):
    return web.json_response({"error_code": 400, "error_message": f"Bad Request.  {message}"}, status=400)


class FredServer(DataService):
    def __init__(self):
        super().__init__()
        # From a series' id to its rows of day and value. A value of None is a holiday.
        self.series = {}
        self.date_column = "observation_date"

    def answer(self, request):
        query = request.query
        if request.path == "/graph/fredgraph.csv":
            self.allow(request, "id", "cosd")
            if query.get("id") not in self.series:
                return web.Response(status=404, text="<html>Page not found</html>", content_type="text/html")
            rows = [f"{day},{value or ''}" for day, value in self._rows(query["id"], query.get("cosd"))]
            return web.Response(text="\n".join([f"{self.date_column},{query['id']}", *rows, ""]))
        if request.path != "/fred/series/observations":
            return self.no_such_path(request)
        self.allow(request, "series_id", "api_key", "file_type", "observation_start", "sort_order", "limit")
        if not re.fullmatch(r"[a-z\d]{32}", query.get("api_key", "")):
            return _error("The value for variable api_key is not a 32 character alpha-numeric lower-case string.")
        if query["api_key"] != KEY:
            return _error("The value for variable api_key is not registered.")
        if query.get("series_id") not in self.series:
            return _error("The series does not exist.")
        if query.get("file_type") != "json":
            return web.Response(text='<?xml version="1.0"?><observations/>', content_type="text/xml")
        rows = self._rows(query["series_id"], query.get("observation_start"))
        return web.json_response({"observations": [{"date": day, "value": value or "."} for day, value in rows]})

    def _rows(self, name, start):
        first = date.fromisoformat(start) if start else date.min
        return [(day, value) for day, value in self.series[name] if date.fromisoformat(day) >= first]
