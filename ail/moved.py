"""Keep the module paths of earlier releases importable."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_FORMATS = "arrays arrow envlogger envlogger_values flat guards hdf5 npz riegeli rlds table tar"

MOVED = {
    **{f"ail.demos.{name}": f"ail.demos.formats.{name}" for name in _FORMATS.split()},
    "ail.demos.tfrecord": "ail.demos.formats.tfrecord",
    "ail.fit": "ail.demos.checks",
    "ail.fit.checks": "ail.demos.checks.findings",
    "ail.fit.loading": "ail.demos.loading",
    "ail.tables": "ail.csv_files",
    "ail.training.agent": "ail.agent.step",
    "ail.training.arrays": "ail.agent.arrays",
    "ail.training.config": "ail.config.run",
    "ail.training.device": "ail.agent.device",
    "ail.training.inheritance": "ail.saved.warm_start",
    "ail.training.keys": "ail.agent.keys",
    "ail.training.policy": "ail.saved.policy",
    "ail.training.population": "ail.agent.population",
    "ail.training.presets": "ail.config.presets",
    "ail.training.protocols": "ail.benchmark.protocols",
    "ail.training.reward": "ail.saved.reward",
    "ail.training.score": "ail.demos.checks.scale",
    "ail.training.sections": "ail.config.sections",
    "ail.training.tally": "ail.agent.tally",
    "ail.training.trained": "ail.saved.trained",
}
"""Old path to new. A package takes along those of its modules that have no line here."""


class MovedModules(MetaPathFinder, Loader):
    """Answers an import of an old path with the module at the new one."""

    def find_spec(self, fullname: str, *_: object) -> ModuleSpec | None:
        """Claim an old path, and leave any other to Python."""
        package, _dot, name = fullname.rpartition(".")
        new = MOVED.get(fullname) or (package in MOVED and f"{MOVED[package]}.{name}")
        return ModuleSpec(fullname, self, loader_state=new) if new else None

    def exec_module(self, module: ModuleType) -> None:
        """Put the successor in the place of the empty module that Python has made."""
        assert module.__spec__
        successor = importlib.import_module(module.__spec__.loader_state)
        if hasattr(successor, "__path__"):  # it stays, so that `from OLD import x` asks for OLD.x
            module.__path__ = []
        else:
            sys.modules[module.__name__] = successor
