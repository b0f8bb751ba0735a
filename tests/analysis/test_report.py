import base64
import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import ail
from ail import analysis
from ail.cli.main import main
from ail.runs.sweep import Plan, PlannedRun, SweepDirectory, Trial
from tests.analysis.made_up import sweep, table, write_runs

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/released/format_1"
NAMES = ["<script>alert(1)</script>", "=cmd|' /C calc'!A0", "$x^$ and $y", "_%&"]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A report on runs whose names and settings mean something to HTML, a spreadsheet or TeX."""
    folder = tmp_path_factory.mktemp("awkward")
    results = sweep(60).filter(regex=r"^\w+$|function|shaping").drop(columns="sub")
    results["reward.function"] = results["reward.function"].map(
        dict(zip(["gail", "airl", "log_d", "fairl"], NAMES, strict=True))
    )
    results["method"] = NAMES[1]
    results["run"] = [f"{name[:8]}{i}" for i, name in enumerate(NAMES * 30)]
    results.loc[:3, "status"] = "diverged"
    results.loc[4, "status"] = "unfinished"
    write_runs(results, folder)
    return analysis.write_report(folder)


def test_a_stored_run_is_a_row_with_its_result_and_every_setting():
    (row,) = ail.load_results(STORED).to_dict("records")
    wanted = {
        "method": "fast",
        "env": "hopper",
        "seed": 0,
        "status": "finished",
        "steps": 1205,
        "config.steps": 1205,
        "learner.name": "sac",
        "learner.policy_width": 16,
        "reward.function": "airl",
        "reward.clip": "none",
        "reward.regularisers": "spectral_norm",
    }
    assert wanted.items() <= row.items()
    curves = analysis.load_curves([STORED, STORED])
    assert curves["step"].tolist() == [400, 800, 1200, 1205]
    assert (curves["run"][3], curves["return"][3]) == (row["run"], row["final_return"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("result.json", "{"),
        ("result.json", '{"format_version": 1}'),
        ("result.json", '{"format_version": 1, "status": "finished", "steps": "many"}'),
        ("config.yaml", "{format_version: 1, method: [a], env: hopper, seed: 0}"),
        ("config.yaml", "{format_version: 1, method: a, env: hopper, seed: 0, sources: 1}"),
        ("config.yaml", ""),
        ("config.yaml", "format_version: 1"),
    ],
)
def test_a_damaged_run_is_named_and_skipped(name, content, tmp_path, caplog):
    runs = write_runs(table({"final_score": [0.1, 0.2, 0.3]}), tmp_path)
    (runs[1].path / name).write_text(content)
    assert ail.load_results(tmp_path)["final_score"].tolist() == [0.1, 0.3]
    assert f"{runs[1].path} is skipped" in caplog.text


def test_a_sweep_has_rows_for_runs_yet_to_start_and_no_value_for_what_was_not_drawn(tmp_path):
    trials = [Trial("m", {"replay.capacity": 9}), Trial("m", {}), Trial("m", {})]
    runs = [PlannedRun(number, "hopper", 0) for number in range(3)]
    SweepDirectory(tmp_path).write_plan(Plan({"design": "random"}, {}, trials, [runs]))
    rows = {"run": [run.name for run in runs[:2]], "final_score": 0.5, "replay.capacity": 9}
    write_runs(table(rows), tmp_path / "runs")
    results = ail.load_results(tmp_path)
    assert results["status"].tolist() == ["finished", "finished", "unfinished"]
    assert results["trial"].tolist() == [0, 1, 2]
    assert results["replay.capacity"].notna().tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (
            {"final_score": [0.5]},
            "For made-up, the final score was 0.50 on hopper (1 run; mean return 500).",
        ),
        ({"final_score": [0.5], "status": "unfinished"}, "No run has ended yet."),
        ({"final_score": [0.5], "status": "diverged"}, "No run has ended with a score"),
        ({"final_score": [0.1, 0.2, 0.8, 0.9], "method": list("aabb")}, "order may be chance"),
        ({"final_score": [0.1, 0.9], "method": ["a", "b"], "env": ["ant", "hopper"]}, "2 finished"),
    ],
)
def test_a_report_on_very_little(rows, words, tmp_path, capsys):
    write_runs(table(rows), tmp_path / "runs")
    assert main(["report", str(tmp_path / "runs"), "--out", str(tmp_path / "out")]) == 0
    assert words in Path(capsys.readouterr().out.removeprefix("Report: ").strip()).read_text()


def test_a_folder_without_runs_is_refused_and_nothing_is_written(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == main(["report", str(tmp_path / "gone")]) == 2
    assert "there are no runs under" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_names_stay_text_in_the_page_the_plots_the_csv_and_the_latex(awkward):
    page = awkward.read_text()
    assert "<script" not in page
    assert "reward.function mattered most. The mean average score was" in page
    assert "higher when it was =cmd|&#x27; /C calc&#x27;!A0 than when" in page
    assert "120 runs: 115 finished, 4 diverged (counted as a random policy), 1 unfinished" in page
    drawn = re.search('alt="choice reward.function" src="[^,]*,([^"]*)', page)[1]
    texts = [text.strip() for text in ElementTree.fromstring(base64.b64decode(drawn)).itertext()]
    assert set(NAMES[1:]) <= set(texts)
    for path in awkward.parent.rglob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")]
    latex = (awkward.parent / "tables/scores.tex").read_text()
    assert r"\_\%\&" in latex
    assert r"{\char36}x\textasciicircum{}{\char36}" in latex
    assert (awkward.parent / "figures/importance.pdf").read_bytes().startswith(b"%PDF")


def test_a_reports_own_tables_open_as_the_runs_do(awkward):
    for load in (ail.load_results, analysis.load_curves):
        stored, live = load(awkward.parent), load(awkward.parents[1])
        assert stored["run"].map(os.path.basename).equals(live["run"].map(os.path.basename))
        stored, live = (
            rows.drop(columns="run").dropna(axis=1, how="all") for rows in (stored, live)
        )
        pd.testing.assert_frame_equal(
            *(rows.astype(object).fillna(-1) for rows in (stored, live)), check_dtype=False
        )


def test_a_report_loads_neither_jax_nor_mujoco(tmp_path):
    script = "import sys, ail.cli.main as m; m.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "report", STORED, "--out", tmp_path]
    modules = subprocess.check_output(command, text=True).split()
    assert "pandas" in modules
    assert not {"jax", "mujoco"} & set(modules)


@pytest.mark.slow
def test_in_a_browser_it_asks_for_nothing_and_fits_a_narrow_screen(awkward):
    from playwright.sync_api import sync_playwright

    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    events = []
    with sync_playwright() as playwright:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"]
        window = playwright.chromium.launch(executable_path=browser, args=flags)
        page = window.new_page(viewport={"width": 320, "height": 640})
        page.on("request", lambda request: events.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: events.append(message))
        page.goto(awkward.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        images = page.evaluate(
            "[...document.images].map(image => [image.naturalWidth, image.width])"
        )
        assert NAMES[0] in page.inner_text("body")
    assert len(images) > 5
    assert all(natural > 0 and 250 < shown <= 320 for natural, shown in images)
    assert events == [awkward.as_uri()]


@pytest.mark.slow
def test_the_notebook_runs(tmp_path):
    notebook, output = ROOT / "experiments/analysis.ipynb", tmp_path / "run.ipynb"
    jupyter = Path(sys.executable).with_name("jupyter-execute")
    subprocess.run([jupyter, notebook, f"--output={output}"], check=True)
    assert output.read_text().count("image/png") >= 5
