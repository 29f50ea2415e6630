"""Schedules, snoozes, horizons, days and quiet hours."""

from datetime import UTC, date, time, timedelta

from hypothesis import given
from hypothesis import strategies as st

from bot.local_time import quiet_hours_in
from core.dates import read_day
from core.horizons import horizon_text, take_horizon
from core.schedule_words import MOST_A_DAY, read_schedule
from core.schedules import DAY_NAMES, Schedule
from core.theses import horizon_end
from core.typed_text import tidy
from tests.properties.strategies import TODAY, examples, keyboards, read_or_refused, slips
from tests.world import MONDAY
from trading.watching.snooze_words import snooze_end

clock_times = st.builds(time, st.integers(0, 23), st.integers(0, 59))
clock_forms = st.sampled_from(["{:%I:%M%p}", "{:%I.%M %p}"])


@examples(30)
@given(st.sets(st.integers(0, 6), min_size=1), clock_times, clock_forms, st.booleans(), keyboards)
def test_a_schedule_is_its_days_and_time_whichever_comes_first(days, at, form, days_first, retyped):
    parts = [" and ".join(DAY_NAMES[each] for each in days), form.format(at)]
    words = tidy(retyped(" ".join(parts if days_first else reversed(parts))))
    assert read_schedule(words) == Schedule(tuple(sorted(days)), (at,))


@examples(40)
@given(slips(["8:30 weekdays except fri", "mon to thu 6pm and 0930", "daily before the open", "sat 9 in the morning"]))
def test_any_schedule_has_a_time_or_is_refused(words):
    if schedule := read_or_refused(read_schedule, words):
        assert 1 <= len(schedule.times) + len(schedule.bells) <= MOST_A_DAY


@examples(40)
@given(slips(["2h", "til 3pm", "until the close", "friday at 9:30", "for six days", "2026-04-01", "1 april"]))
def test_any_snooze_ends_within_three_months_or_is_refused(words):
    if end := read_or_refused(snooze_end, words, MONDAY, "XNYS"):
        assert timedelta() < end.astimezone(UTC) - MONDAY <= timedelta(days=92)


@examples(25)
@given(st.dates(TODAY, date(2099, 12, 31)), st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y"]), keyboards)
def test_a_day_in_words_is_that_day(day, form, retyped):
    assert read_day(tidy(retyped(day.strftime(form))), TODAY) == day


@examples(40)
@given(slips(["KO for 5+ years", "2-3 weeks swing", "a few days", "intraday", "holding for 6 months", "long-term"]))
def test_any_horizon_is_stored_in_words_that_give_it_again(words):
    horizon, _ = take_horizon(words)
    if horizon:
        assert take_horizon(horizon_text(horizon))[0] == horizon
        assert (horizon_end(horizon, TODAY) or TODAY) >= TODAY


@examples(25)
@given(st.lists(clock_times, min_size=2, max_size=2, unique=True), clock_forms, st.sampled_from(["-", " to ", "到"]))
def test_quiet_hours_are_their_two_times(ends, form, joint):
    assert quiet_hours_in(joint.join(map(form.format, ends)).lower()) == (tuple(ends), False)


@examples(25)
@given(slips(["10pm-7am", "22:00 to 07:00", "after 10"]))
def test_any_quiet_hours_have_a_length_or_are_refused(words):
    if (read := read_or_refused(quiet_hours_in, words)) and read[0]:
        assert read[0][0] != read[0][1]
