"""A small real sweep, launched in processes of its own."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import yaml

from tests.helpers import SHORT_RUN, outcome

SWEEP = {
    "tasks": ["hopper"],
    "seeds": [0, 1, 2, 3],
    "settings": {**SHORT_RUN, "pretrain.steps": 0, "reward.function": "meddler:Scaled"},
    "space": {"reward.function.scale": [0.5]},
}


class Harness:
    def __init__(self, folder):
        self.folder, self.out, self.launchers = Path(folder), Path(folder) / "out", []

    def write(self, **changes):
        shutil.copy(Path(__file__).with_name("meddler.py"), self.folder)
        (self.folder / "small.yaml").write_text(yaml.safe_dump(SWEEP | changes))
        return self

    def launch(self, *flags):
        command = [sys.executable, "-m", "ail", "sweep", self.folder / "small.yaml", *flags]
        with (self.folder / "printed").open("w") as printed:
            launcher = subprocess.Popen(
                [*command, "--out", self.out], stdout=printed, stderr=printed
            )
        self.launchers.append(launcher)
        return launcher

    def run(self, *flags):
        return self.launch(*flags).wait(timeout=600)

    @property
    def printed(self):
        return (self.folder / "printed").read_text()

    def order(self, name, *words):
        (self.folder / "order").symlink_to(" ".join(map(str, words)) or " ")
        os.replace(self.folder / "order", self.folder / name)

    def held(self, count=1):
        """Wait until workers stand at the step that `hold` names, and return their processes."""
        for path in self.folder.glob("held-*"):
            path.unlink()

        def found():
            assert self.launchers[-1].poll() is None, self.printed
            pids = [int(path.name[5:]) for path in self.folder.glob("held-*")]
            pids = list(filter(alive, pids))
            return len(pids) >= count and list(map(psutil.Process, pids))

        return until(found)

    def outcomes(self):
        return {run.name: outcome(run) for run in (self.out / "runs").iterdir()}

    def results(self):
        return {
            p: (p.stat().st_mtime_ns, p.read_text()) for p in self.out.glob("runs/*/result.json")
        }

    def close(self):
        for launcher in self.launchers:
            launcher.kill()
            launcher.wait()


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.05)
    raise TimeoutError(condition)
