"""Time zones and hours of the day, as people type them."""

import re
import unicodedata
from datetime import time
from itertools import product
from zoneinfo import available_timezones

from core.clock_words import CLOCK, DAY, HALF_A_DAY, is_by_24_hours, minutes_meant
from core.errors import Ambiguous, BadInput, Choice
from core.language import tr

# Names that the time zone database lacks. An abbreviation means its region, with summer time.
_ALSO_CALLED = {
    "America/New_York": "et, est, edt, eastern, nyc, ny, boston, washington, miami, atlanta, philadelphia",
    "America/Chicago": "ct, cst, cdt, central, dallas, houston, austin",
    "America/Denver": "mt, mst, mdt, mountain, salt lake city",
    "America/Los_Angeles": "pt, pst, pdt, pacific, la, sf, san francisco, seattle, san diego, las vegas",
    "Europe/London": "bst, uk, manchester, edinburgh",
    "Europe/Berlin": "cet, cest, frankfurt, munich, hamburg",
    "Europe/Athens": "eet, eest",
    "Europe/Madrid": "barcelona",
    "Europe/Rome": "milan",
    "Europe/Zurich": "geneva",
    "Asia/Dubai": "abu dhabi",
    "Asia/Kolkata": "ist, india, mumbai, delhi, new delhi, bangalore, bengaluru, chennai, hyderabad, utc+5:30",
    "Asia/Kathmandu": "utc+5:45",
    "Asia/Tehran": "utc+3:30",
    "Asia/Shanghai": "china, beijing, shenzhen, guangzhou",
    "Asia/Hong_Kong": "hkt",
    "Asia/Singapore": "sgt",
    "Asia/Tokyo": "jst, japan, osaka",
    "Australia/Darwin": "utc+9:30",
    "Australia/Sydney": "aest, aedt",
    "UTC": "gmt, utc+0, utc-0",
}
_IN_CHINESE = {
    "America/New_York": "纽约 美东 美国东部",
    "America/Chicago": "芝加哥",
    "America/Los_Angeles": "洛杉矶 旧金山 西雅图 美西 美国西部",
    "America/Toronto": "多伦多",
    "America/Vancouver": "温哥华",
    "Europe/London": "伦敦 英国",
    "Europe/Berlin": "柏林 德国",
    "Europe/Paris": "巴黎 法国",
    "Asia/Dubai": "迪拜",
    "Asia/Shanghai": "上海 北京 中国 深圳 广州 杭州 成都",
    "Asia/Hong_Kong": "香港",
    "Asia/Taipei": "台北",
    "Asia/Singapore": "新加坡",
    "Asia/Kuala_Lumpur": "吉隆坡",
    "Asia/Seoul": "首尔",
    "Asia/Tokyo": "东京 日本",
    "Australia/Sydney": "悉尼",
    "Australia/Melbourne": "墨尔本",
}
QUIET_UNTIL = time(7)


def zone_named(words: str) -> str:
    """Its name in the time zone database. Raises `BadInput`."""
    wanted = "".join(c for c in unicodedata.normalize("NFKD", words.lower()) if not unicodedata.combining(c))
    wanted = re.sub(r"^(?:utc|gmt)? ?([+-]) ?0?(\d\d?)(?::00)?", r"utc\1\2", wanted.removesuffix(" time"))
    for zone, names in _ALSO_CALLED.items():
        if wanted in names.split(", "):
            return zone
    for zone, names in _IN_CHINESE.items():
        if wanted.removesuffix("时间") in names.split():
            return zone
    # The database's fixed offsets have their signs reversed.
    wanted = wanted.replace("utc+", "etc/gmt-").replace("utc-", "etc/gmt+").replace(" ", "_")
    zones = sorted(z for z in available_timezones() if "/" in z or z == "UTC")
    found = [z for z in zones if z.lower() == wanted] or [
        z for z in zones if z.lower().endswith(f"/{wanted}") and not z.startswith("Etc/")
    ]
    if not found:
        raise BadInput(
            tr(
                "I know no time zone called “{words}”; try a large city near you, or a name like Asia/Tokyo.",
                words=words[:40],
            )
        )
    return found[0]


def zone_label(zone: str) -> str:
    return zone.replace("Etc/GMT-", "UTC+").replace("Etc/GMT+", "UTC-")


def hours_text(start: time, end: time) -> str:
    return tr("{start:%H:%M} to {end:%H:%M}", start=start, end=end)


def hours_in(words: str) -> tuple[time, time]:
    """Raises `BadInput`, or `Ambiguous` where a missing "pm" would make it most of the day."""
    found = re.fullmatch(rf"(?:from )?{CLOCK}(?: ?(?:-|to|until|到|至) ?| ){CLOCK}", words)
    ends = [found.groups()[:3], found.groups()[3:]] if found else []
    readings = list(product(*(minutes_meant(*end) for end in ends))) if ends else []
    if not readings or not _length(readings[0]):
        raise BadInput(tr("Give two different times, such as 22:00-07:00 or 10pm to 7am."))
    literal, *others = readings
    by_24_hours = any(is_by_24_hours(hour) for hour, _, half in ends if not half)
    shorter = sorted((each for each in others if 0 < _length(each) <= HALF_A_DAY), reverse=True)
    if _length(literal) > HALF_A_DAY and shorter and not by_24_hours:
        raise Ambiguous(tr("Which hours do you mean?"), words, tuple(map(_choice, [*shorter, literal])))
    return time(*divmod(literal[0], 60)), time(*divmod(literal[1], 60))


def quiet_hours_in(words: str) -> tuple[tuple[time, time] | None, bool]:
    """None for `off`; and whether their end was assumed, as it is for `after 10pm`. Raises as `hours_in` does."""
    if words in ("off", "none", "关闭", "无"):
        return None, False
    if not (found := re.fullmatch(rf"(?:after|from) {CLOCK}", words)):
        return hours_in(words), False
    hour, minute, half = found.groups()
    readings = [time(*divmod(each, 60)) for each in minutes_meant(hour, minute, half)]
    if not readings or (readings[0] == QUIET_UNTIL and (half or is_by_24_hours(hour))):
        raise BadInput(tr("Give the time when quiet begins, such as after 10pm, or both ends: 10pm to 7am."))
    # "After 10" is at night: the reading that leaves the shorter quiet.
    end = QUIET_UNTIL.hour * 60
    nightly = min(readings, key=lambda each: _length((each.hour * 60 + each.minute, end)) or DAY)
    return (readings[0] if is_by_24_hours(hour) else nightly, QUIET_UNTIL), True


def _length(ends: tuple[int, ...]) -> int:
    return (ends[1] - ends[0]) % DAY


def _choice(ends: tuple[int, ...]) -> Choice:
    times = [time(*divmod(each, 60)) for each in ends]
    words = (f"{each:%I:%M}{'am' if each.hour < 12 else 'pm'}" for each in times)
    return Choice(hours_text(*times), "-".join(words))
