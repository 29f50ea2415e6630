"""How the command is worded. `make install-check` runs such commands, in environments that lack each extra."""

import json
import shlex
import sys
import tomllib
from importlib.metadata import PathDistribution, packages_distributions

import pytest

from bot import keychain
from core.errors import CannotStart
from core.extras import Extra
from tests.shared import PROJECT
from tests.world import text

_GIT = {"url": "https://example.com/desk.git", "vcs_info": {"vcs": "git", "commit_id": "0" * 40}}


@pytest.fixture
def installed(tmp_path, monkeypatch):
    def pretend(marker, origin, lacking=("keyring", "ccxt", "fastembed", "faster_whisper")):
        (tmp_path / marker).touch()
        if origin:
            (tmp_path / "direct_url.json").write_text(json.dumps(origin))
        monkeypatch.setattr("core.extras.distribution", lambda _: PathDistribution(tmp_path))
        monkeypatch.setattr(sys, "prefix", str(tmp_path))
        for module in lacking:
            monkeypatch.setitem(sys.modules, module, None)

    return pretend


def command_for(extra):
    return shlex.split(extra.how_to_add.split("`")[1])


def test_each_extra_of_the_project_is_known_by_the_module_that_it_brings():
    declared = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert {each.name.lower() for each in Extra} == declared.keys() - {"dev"}
    brought_by = packages_distributions()
    for each in Extra:
        assert declared[each.name.lower()][0].startswith(brought_by[each.value][0])


def test_users_get_the_ccxt_that_is_tested_though_they_see_no_constraints():
    declared = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert declared["perps"][0] in (PROJECT / "constraints.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize(
    ("origin", "last_word"),
    [
        (_GIT, "pocketdesk[perps] @ git+https://example.com/desk.git"),
        (
            {"url": "ssh://git@example.com/desk.git", "vcs_info": {"vcs": "git", "requested_revision": "v1"}},
            "pocketdesk[perps] @ git+ssh://git@example.com/desk.git@v1",
        ),
        (_GIT | {"url": "https://me:token@example.com/d.git"}, "pocketdesk[perps] @ git+https://example.com/d.git"),
        ({"url": "file:///my%20files/d.whl", "archive_info": {}}, "pocketdesk[perps] @ file:///my%20files/d.whl"),
        ({"url": "file:///it%27s%20%24mine", "dir_info": {"editable": True}}, "/it's $mine[perps]"),
        (None, ".[perps]"),
    ],
)
def test_the_command_installs_from_where_this_copy_came_and_never_by_the_bare_name(installed, origin, last_word):
    installed("pipx_metadata.json", origin)
    command = command_for(Extra.PERPS)
    assert (command[:3], command[-1]) == (["pipx", "install", "--force"], last_word)


def test_the_command_keeps_the_extras_that_are_there(installed):
    installed("docker-image", None, lacking=("keyring", "ccxt", "fastembed"))
    assert command_for(Extra.PERPS) == ["docker", "compose", "build", "--build-arg", "EXTRAS=perps,voice"]


def test_an_environment_with_no_pip_is_told_to_use_uv(installed):
    installed("pyvenv.cfg", _GIT, lacking=("pip",))
    assert command_for(Extra.PERPS)[:5] == ["uv", "pip", "install", "--python", sys.executable]


def test_a_keychain_that_is_merely_absent_is_not_blamed_on_the_extra(installed):
    with pytest.raises(CannotStart, match="no keychain") as raised:
        keychain.read(["telegram_bot_token"])
    assert "extra" not in str(raised.value)
    installed("uv-receipt.toml", _GIT)
    with pytest.raises(CannotStart, match=r"“keyring” extra.*`uv tool install .*pocketdesk\[keyring\] @"):
        keychain.read(["telegram_bot_token"])


async def test_only_the_owner_is_shown_the_command_since_it_can_hold_the_machines_paths(
    open_world, installed, tmp_path
):
    from tests.test_transcribers import note

    installed("pipx_metadata.json", _GIT)
    world = await open_world(recall_model_folder=str(tmp_path), voice_provider="auto")
    member = await world.member()
    for extra, message in (("semantic", {"text": "/recall strike"}), ("voice", {"attachment": note(None)})):
        (owners,), (members,) = await world.send(**message), await world.send(**message, **member)
        assert f"pipx install --force 'pocketdesk[{extra}] @ " in text(owners)
        assert (f"“{extra}” extra" in text(members), "pipx" in text(members)) == (True, False)
