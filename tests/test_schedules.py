"""Schedules as words, and as moments."""

from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.local_time import quiet_hours_in
from bot.plain_words import Situation, understand
from core.clock import NEW_YORK
from core.errors import Ambiguous, BadInput
from core.schedule_words import read_schedule
from core.schedules import Schedule
from tests.world import at
from trading.timetable import session_on

ZONES = ["America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago", "Pacific/Kiritimati"]
WORDS = ["8", "8:30", "830", "0", "pm", "at", "mon", "sat", "-", "to", "but", "before the open", "daily", "night", "²"]
schedules = st.builds(
    Schedule,
    st.sets(st.integers(0, 6), min_size=1).map(lambda days: tuple(sorted(days))),
    st.sets(st.builds(time, st.integers(0, 23), st.sampled_from([0, 15, 30])), min_size=1, max_size=2).map(
        lambda times: tuple(sorted(times))
    ),
    st.sampled_from([(), ("open",), ("close",), ("open", "close")]),
)
moments = st.datetimes(datetime(2025, 1, 1), datetime(2027, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


def runs(words, after, count, zone=NEW_YORK):
    return list(islice(read_schedule(words).runs_after(at(after), zone, session_on), count))


@pytest.mark.parametrize(
    ("words", "sentence"),
    [
        *((each, "weekdays at 08:30") for each in ("8:30 weekdays", "8.30", "0830", "830am", "Mon-Fri 8:30 A.M.")),
        ("every day at 7am", "every day at 07:00"),
        ("every morning at 7", "weekdays at 07:00"),
        ("mon and thu 18:00", "Mondays and Thursdays at 18:00"),
        ("fridays 5pm", "Fridays at 17:00"),
        ("at 5 in the afternoon, sat to mon", "Mondays, Saturdays and Sundays at 17:00"),
        ("noon and 12am daily", "every day at 00:00 and 12:00"),
        ("weekdays except mon, tue and wed at 9am", "Thursdays and Fridays at 09:00"),
        ("before the open", "weekdays, 30 minutes before the US open"),
        ("every day after the close", "weekdays, 15 minutes after the US close"),
    ],
)
def test_words_are_read_back(words, sentence):
    assert read_schedule(words).sentence == sentence


@pytest.mark.parametrize(
    ("words", "meanings"),
    [
        ("at 5", ["weekdays at 05:00", "weekdays at 17:00"]),
        ("4:30 fri", ["Fridays at 04:30", "Fridays at 16:30"]),
        ("8:30 and 8", ["weekdays at 08:00 and 08:30", "weekdays at 08:30 and 20:00"]),
        ("every morning", ["weekdays at 08:30", "weekdays, 30 minutes before the US open"]),
    ],
)
def test_a_doubtful_time_is_asked_about_and_each_choice_settles_it(words, meanings):
    with pytest.raises(Ambiguous) as asked:
        read_schedule(words)
    assert [read_schedule(each.words).sentence for each in asked.value.choices] == meanings


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("25:00", "“25:00” is not a time"),
        ("8:75", "“8:75” is not a time"),
        ("13pm", "“13pm” is not a time"),
        ("8:30 blursday", "“blursday”"),
        ("every 5 minutes", "“minutes”"),
        ("8:30 ET", "your own zone"),
        ("at", "no time or day"),
        ("sat before the open", "weekend"),
        ("mon 8am and fri 5pm", "same times on each"),
        ("1am 2am 3am 4am 5am", "4 times a day"),
        ("weekends except sat sun 9am", "no day"),
        ("not 9am", "Only days"),
    ],
)
def test_a_fault_is_named(words, cause):
    with pytest.raises(BadInput, match=cause):
        read_schedule(words)


@given(schedules)
def test_a_schedules_own_words_give_it_again(schedule):
    assert read_schedule(schedule.words) == schedule


@settings(deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3)))
def test_any_words_give_a_schedule_that_runs_or_a_message(words):
    with suppress(BadInput):
        schedule = read_schedule(" ".join(words))
        assert schedule.next_run(at("2026-03-09T10:00"), NEW_YORK, session_on) <= at("2026-03-16T10:00")


@settings(deadline=None)
@given(schedules, moments, st.sampled_from(ZONES).map(ZoneInfo))
def test_going_from_run_to_run_misses_none_and_repeats_none(schedule, moment, zone):
    for expected in islice(schedule.runs_after(moment, zone, session_on), 8):
        assert moment < expected == schedule.next_run(moment, zone, session_on)
        moment = expected


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("wanted", [time(0), time(1, 30), time(2, 15), time(8, 30)])
def test_a_daily_time_runs_once_on_each_day_of_a_year_by_the_wall_clock(zone, wanted):
    """Against a walk through the year that only ever converts from UTC."""
    zone, start, step = ZoneInfo(zone), datetime(2026, 1, 1, tzinfo=UTC), timedelta(minutes=15)
    shown = {}
    for moment in (start + n * step for n in range(1, 365 * 96)):
        if (local := moment.astimezone(zone)).time() == wanted:
            shown.setdefault(local.date(), moment)
    every = Schedule(tuple(range(7)), (wanted,)).runs_after(start, zone, session_on)
    ran = list(takewhile(lambda each: each <= max(shown.values()), every))
    days = [each.astimezone(zone).date() for each in ran]
    assert days == [min(shown) + timedelta(days=n) for n in range((max(shown) - min(shown)).days + 1)]
    assert [each for each, day in zip(ran, days, strict=True) if day in shown] == list(shown.values())


def test_the_time_that_spring_skips_runs_an_hour_later_and_autumns_repeat_runs_once():
    assert runs("daily 2:30am", "2026-03-07T12:00", 2) == [at("2026-03-08T03:30"), at("2026-03-09T02:30")]
    autumn = runs("daily 1:30am", "2026-10-31T12:00", 2)
    assert [f"{each:%d %H:%M}" for each in autumn] == ["01 05:30", "02 06:30"]


def test_the_bells_follow_a_half_day_and_new_yorks_own_summer_time():
    assert runs("after the close", "2025-11-28T09:00", 2) == [at("2025-11-28T13:15"), at("2025-12-01T16:15")]
    london = ZoneInfo("Europe/London")
    assert [each.astimezone(london).hour for each in runs("before the open", "2026-03-06T00:00", 2, london)] == [14, 13]


def test_a_holiday_is_new_yorks_day():
    schedule, eve = read_schedule("8:30 weekdays"), at("2025-11-26T19:00")
    assert schedule.next_run(eve, NEW_YORK, session_on, on_holidays=False) == at("2025-11-28T08:30")
    # Friday morning in Tokyo is still Thanksgiving in New York.
    assert schedule.next_run(eve, ZoneInfo("Asia/Tokyo"), session_on, on_holidays=False) == at("2025-11-30T18:30")


@pytest.mark.parametrize(("words", "hour"), [("after 10pm", 22), ("after 10", 22), ("after 1", 1), ("from 23:00", 23)])
def test_quiet_with_no_end_lasts_until_seven(words, hour):
    assert quiet_hours_in(words) == ((time(hour), time(7)), True)


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ("brief me 8:30 weekdays", "/brief 8:30 weekdays"),
        ("can you brief me on mondays at 9am?", "/brief on mondays at 9am"),
        ("brief me 8:30 and don't ping me between 11pm and 6am", "/brief 8:30, quiet 11pm to 6am"),
        ("dont ping after 10pm unless its a stop", "/settings quiet after 10pm"),
        ("anything i should know?", "/brief"),
        ("stop the briefs", "/brief off"),
        ("weekly review", "/brief weekly"),
        ("send me a weekly review sundays 6pm", "/brief weekly sundays 6pm"),
        ("when is my next brief?", "/brief schedule"),
        ("why am i up", "/why up"),
        ("brief me on NVDA", "/procedure brief NVDA"),
        ("brief me on SUN", "/procedure brief SUN"),
        ("stop the briefs?", None),
        ("dont brief me 8:30 weekdays", None),
        ("brief me 8:30, dont ping after 10pm unless nvda moves", None),
    ],
)
def test_plain_words(words, command):
    meaning = understand(words, Situation())
    assert (meaning and meaning.command) == command
