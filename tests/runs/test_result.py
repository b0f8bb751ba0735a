import json
import math
import re
from pathlib import Path

import pytest

from ail.errors import InputError
from ail.runs.directory import RunDirectory

STORED = json.loads((Path(__file__).parents[1] / "released/format_1/result.json").read_text())


def read(folder, **changes):
    (folder / "result.json").write_text(json.dumps(STORED | changes))
    return RunDirectory(folder).read_result()


@pytest.mark.parametrize("name", sorted(STORED.keys() - {"format_version"}))
@pytest.mark.parametrize("value", [[1], {"a": 1}, True, 10**400], ids=lambda v: type(v).__name__)
def test_a_wrongly_typed_field_is_named(name, value, tmp_path):
    with pytest.raises(InputError, match=f"result.json is damaged: {name} cannot be"):
        read(tmp_path, **{name: value})


@pytest.mark.parametrize(
    "change", [{"final_score": "0.5"}, {"status": "done"}, {"steps": None}, {"reason": 3}]
)
def test_so_is_one_that_is_nearly_right(change, tmp_path):
    ((name, value),) = change.items()
    with pytest.raises(InputError, match=re.escape(f"{name} cannot be {value!r}")):
        read(tmp_path, **change)


def test_any_number_may_stand_for_a_figure(tmp_path):
    result = read(tmp_path, final_score=1, final_return=math.nan, average_score=None)
    assert (result.final_score, result.average_score) == (1, None)
    assert math.isnan(result.final_return)
