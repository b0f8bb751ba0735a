import pytest

from tests.sweeps.pretend import pretending


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="mine.yaml"):
        (tmp_path / name).write_bytes(text.encode())
        return name

    return write


@pytest.fixture
def pretend(monkeypatch):
    """Put in place an executor that trains nothing, and return the jobs that it is given."""
    given = []
    for module in ("launch", "resuming"):
        monkeypatch.setattr(f"ail.sweeps.{module}.find_executor", lambda _: pretending(given))
    monkeypatch.setattr("ail.analysis.report.write_report", lambda folder: folder)
    return given
