import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from biasnews.errors import UserError
from biasnews.files import read_json, write_json
from biasnews.runtime.shards import Shards
from biasnews.runtime.store import Stage, Store, read_manifest
from biasnews.runtime.world import World


@pytest.fixture
def stage(tmp_path):
    return Stage("label", "abc", tmp_path / "cache" / "label-abc", {})


def test_jobs_that_start_together_build_a_stage_once(tmp_path, stage):
    builds = []

    def work(folder):
        builds.append(folder)
        time.sleep(0.2)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Store(tmp_path).build(stage, work), range(4)))
    assert (len(builds), stage.done) == (1, True)


def test_a_failed_build_is_no_result_and_only_its_finished_shards_are_kept(tmp_path, stage):
    items, seen = {str(number): number for number in range(7)}, []

    def double(shard):
        seen.append(shard)
        if len(seen) == 3:
            raise OSError("No space left on device")
        return [2 * number for number in shard]

    def work(folder):
        if not seen:
            (folder / "half-written").write_text("x")
        write_json(folder / "out.json", Shards(World(), folder).map("double", items, double, 2))

    with pytest.raises(OSError, match="space"):
        Store(tmp_path).build(stage, work)
    assert not stage.folder.exists()
    Store(tmp_path).build(stage, work)
    assert seen == [[0, 1], [2, 3], [4, 5], [4, 5], [6]]
    assert read_json(stage.folder / "out.json") == [0, 2, 4, 6, 8, 10, 12]
    assert {path.name for path in stage.folder.iterdir()} == {"out.json", "stage.json"}


def test_pruning_waits_for_running_jobs(tmp_path):
    store = Store(tmp_path)
    with store.in_use(), pytest.raises(UserError, match="a job is running"), store.exclusive():
        pass
    with store.exclusive():
        assert not list(store.locks.glob("job-*"))


def test_a_newer_format_is_refused_by_name(tmp_path):
    write_json(tmp_path / "stage.json", {"format": 99})
    with pytest.raises(UserError, match="newer biasnews"):
        read_manifest(tmp_path)
