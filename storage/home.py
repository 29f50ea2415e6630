"""The folder that holds a desk's data, and the lock that lets one process serve it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from core.errors import CannotStart


def with_its_log(database: Path) -> list[Path]:
    """The file, and then those that SQLite may keep beside it."""
    return [Path(f"{database}{suffix}") for suffix in ("", "-wal", "-shm", "-journal")]


@dataclass(frozen=True)
class Home:
    path: Path

    def database(self, replay: bool) -> Path:
        return self.path / ("replay.db" if replay else "desk.db")

    @property
    def databases(self) -> list[Path]:
        """Those that exist, the live one first."""
        return [path for path in (self.database(replay=False), self.database(replay=True)) if path.is_file()]

    def forget_replay(self) -> None:
        for path in with_its_log(self.database(replay=True)):
            path.unlink(missing_ok=True)

    @property
    def backups(self) -> Path:
        return self.path / "backups"

    @property
    def settings_file(self) -> Path:
        return self.path / "settings.env"

    @property
    def chatgpt_login(self) -> Path:
        return self.path / "chatgpt.json"

    @property
    def procedures(self) -> Path:
        return self.path / "procedures"

    @property
    def own_procedures(self) -> list[Path]:
        return sorted(each for each in self.procedures.glob("[!.~]*") if each.is_file())

    @property
    def health_file(self) -> Path:
        return self.path / "health.json"

    def make(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise CannotStart(f"Cannot use {self.path} as POCKETDESK_HOME: {error.strerror}.") from error

    def note_serving(self, flags_json: str) -> None:
        try:
            (self.path / "serving.json").write_text(flags_json, "utf-8")
        except OSError as error:
            raise CannotStart(f"Cannot write to {self.path}: {error.strerror}. Nothing was sent.") from error

    def serving(self) -> str | None:
        """How the process that holds the lock was started."""
        path = self.path / "serving.json"
        return path.read_text("utf-8") if path.exists() else None

    @contextmanager
    def claim(self) -> Iterator[bool]:
        """Yields whether this process got the home. The system frees the lock if the process dies."""
        lock = FileLock(self.path / "desk.lock", thread_local=False)
        self.make()
        try:
            lock.acquire(blocking=False)
        except Timeout:
            pass
        except OSError as error:
            raise CannotStart(f"Cannot use {self.path} as POCKETDESK_HOME: {error.strerror}.") from error
        try:
            yield lock.is_locked
        finally:
            lock.release()
