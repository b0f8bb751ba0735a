import pandas as pd
import pytest

from reference import publish


@pytest.mark.parametrize(
    "page",
    [page for page in publish.PAGES if "<!-- end -->" in page.read_text(encoding="utf-8")],
    ids=lambda page: page.name,
)
def test_a_page_shows_what_the_stored_results_come_to(page):
    text = page.read_text(encoding="utf-8")
    assert publish.refreshed(text) == text, "run `make docs`"


def test_only_the_marked_tables_are_rewritten(monkeypatch):
    monkeypatch.setitem(publish.TABLES, "echo", lambda word: pd.DataFrame({"a": [word], "b": [1]}))
    page = "<!-- echo x -->\nold\n<!-- end -->\n| kept |\n<!-- echo y -->\n<!-- end -->\n"
    table = "<!-- echo {0} -->\n\n| a | b |\n| --- | --- |\n| {0} | 1 |\n\n<!-- end -->\n"
    assert publish.refreshed(page) == table.format("x") + "| kept |\n" + table.format("y")
