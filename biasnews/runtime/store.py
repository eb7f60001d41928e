"""Stage folders: named by what decides them, locked while built, and renamed into place when whole.

<output_dir>/cache/<kind>-<hash>/     a finished stage
<output_dir>/runs/<name>/             a finished run
<output_dir>/benches/bench-<hash>/    a finished detector bench
<output_dir>/cache/unfinished/<name>/ work in progress, with what a restart carries on from
"""

import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from biasnews import __version__
from biasnews.errors import UserError
from biasnews.files import flush_to_disk, read_versioned, write_json
from biasnews.progress import note
from biasnews.runtime.world import World

STORE_FORMAT = 1
MANIFEST = "stage.json"
RESUME = "resume"
"""The one part of an unfinished folder that outlives a crash. Only whole files are ever put there."""


@dataclass(frozen=True)
class Stage:
    kind: str
    key: str
    folder: Path
    settings: dict[str, Any]
    inputs: tuple[Stage, ...] = ()

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def done(self) -> bool:
        return (self.folder / MANIFEST).is_file()

    def lineage(self) -> list[Stage]:
        """Every stage that this one rests on, earliest first, and then itself."""
        earlier = {stage.folder: stage for source in self.inputs for stage in source.lineage()}
        return [*earlier.values(), self]


def read_manifest(folder: Path) -> dict[str, Any]:
    return read_versioned(folder / MANIFEST, STORE_FORMAT)


def output_root(result: Path) -> Path:
    """The `output_dir` that a run, a bench or a study lies in. One that was moved out is its own."""
    return (
        result.absolute().parents[1]
        if result.absolute().parent.name in ("runs", "benches", "studies")
        else result
    )


def remove(path: Path) -> None:
    if path.is_dir():
        # First, so that a half-removed stage is never taken as done.
        (path / MANIFEST).unlink(missing_ok=True)
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


class Store:
    def __init__(self, root: Path, world: World | None = None) -> None:
        self.root, self.world = root, world or World()
        self.cache, self.runs, self.benches = root / "cache", root / "runs", root / "benches"
        self.unfinished, self.locks = self.cache / "unfinished", self.cache / "locks"

    def build(self, stage: Stage, work: Callable[[Path], None]) -> None:
        """Have every rank run `work` in the stage's unfinished folder, unless the stage is done."""
        if self.world.on_leader(lambda: stage.done):
            return
        with self.locked(stage):
            if self.world.on_leader(lambda: stage.done):
                return
            started = time.monotonic()
            folder = self.world.on_leader(lambda: self._reopen(stage))
            if not folder.is_dir():
                raise UserError(
                    f"{self.root}: every node must see the same output_dir, on a shared file system"
                )
            work(folder)
            self.world.barrier()
            self.world.on_leader(lambda: self._commit(stage, folder, time.monotonic() - started))

    @contextmanager
    def locked(self, stage: Stage) -> Iterator[None]:
        """The system frees the lock when its holder dies, so none is ever stale."""
        with ExitStack() as stack:
            if self.world.leads:
                lock = FileLock(self.locks / f"{stage.name}.lock")
                try:
                    stack.enter_context(lock.acquire(blocking=False))
                except Timeout:
                    note(f"{stage.name}: waiting for another job that is making it")
                    stack.enter_context(lock)
            yield

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep `exclusive` out while a job reads finished stages."""
        with ExitStack() as stack:
            path = self.locks / f"job-{uuid.uuid4().hex}.lock"
            stack.callback(path.unlink, missing_ok=True)
            with FileLock(self.locks / "store.lock"):
                stack.enter_context(FileLock(path))
            yield

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with FileLock(self.locks / "store.lock"):
            for path in self.locks.glob("job-*.lock"):
                try:
                    with FileLock(path, blocking=False):
                        path.unlink(missing_ok=True)
                except Timeout:
                    raise UserError(f"{self.root}: a job is running here; try again when it ends") from None
            yield

    def _reopen(self, stage: Stage) -> Path:
        folder = self.unfinished / stage.name
        (folder / RESUME).mkdir(parents=True, exist_ok=True)
        for path in [*folder.iterdir(), *(folder / RESUME).rglob(".*")]:
            if path.name != RESUME:
                remove(path)
        return folder

    def _commit(self, stage: Stage, folder: Path, seconds: float) -> None:
        for path in folder.rglob("*"):
            flush_to_disk(path)
        manifest = {
            "format": STORE_FORMAT,
            "kind": stage.kind,
            "key": stage.key,
            "settings": stage.settings,
            "rests_on": [earlier.name for earlier in stage.lineage()[:-1]],
            "biasnews": __version__,
            "seconds": round(seconds, 1),
        }
        write_json(folder / MANIFEST, manifest)
        stage.folder.parent.mkdir(parents=True, exist_ok=True)
        remove(stage.folder)
        folder.rename(stage.folder)
        remove(stage.folder / RESUME)
        note(f"{stage.name}: done in {seconds:,.0f} s")
