import pytest

from tests.soak.run import Soak
from tests.soak.weather import SERVICES


@pytest.mark.long
async def test_three_days_of_outages_break_no_promise(tmp_path):
    run = Soak(tmp_path, days=3, seed=13)
    results = await run.play()
    assert {each.name: each.faults for each in results if each.faults} == {}
    assert {each.service for each in run.weather.spells if each.met >= 3} == set(SERVICES)
    assert all(run.tally[each] for each in ("restarts", "lost replies", "writes refused"))
