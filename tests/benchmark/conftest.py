import pandas as pd
import pytest
import yaml

from ail.benchmark import sprint
from reference import stored
from tests.benchmark.made_up import runs_of
from tests.helpers import SHORT_RUN


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """The benchmark cut down to two short tasks and three seeds, with made-up references.

    A return of 1,000 scores 1. On `sparse`, `fast` scores 0.9 and `bc` -1, each give or take 0.01.
    """
    manifest = yaml.safe_load((sprint.HOME / "sprint-2/manifest.yaml").read_text())
    small = {"steps": 200, "random_return": 0, "expert_return": 1000}
    manifest["tasks"] = {task: manifest["tasks"][task] | small for task in ("hopper", "walker2d")}
    manifest["settings"] |= {key: SHORT_RUN[key] for key in ("eval.episodes", "replay.start")}
    del manifest["tracks"]["human"]
    for track in manifest["tracks"].values():
        track |= {"tasks": list(manifest["tasks"]), "seeds": [101, 102, 103]}
    (folder := tmp_path / "benchmarks/sprint-2").mkdir(parents=True)
    (folder / "manifest.yaml").write_text(yaml.dump(manifest, sort_keys=False))
    monkeypatch.setattr(sprint, "HOME", folder.parent)
    tables = zip(runs_of("fast", 900), runs_of("bc", -1000), strict=True)
    stored.add(folder, *map(pd.concat, tables))
    return folder
