"""Tables and figures as a paper needs them."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import ail
from ail import analysis
from ail.analysis import style
from ail.analysis.curve import draw_curve
from ail.analysis.latex import escape
from ail.analysis.scores import FAMILIES
from ail.benchmark import sprint
from ail.cli.main import main
from tests.analysis.made_up import table, write_runs, write_sweep

NAMES = [
    "α-GAIL",
    r"$\lambda\le1$",
    '[1] 50% & co_2 #3 {x} ~^ <|> "q" `a` --b',
    "*Müller–Łukasz ą 模仿 🙂 \x00\n",
    "ADVERSARIAL_IMITATION_WITH_MANY_WORDS",
    "a method whose name goes on for quite a few words",
]


def comparison(names, seeds=3, counts=(11,), tasks=FAMILIES["locomotion"], offset=0.0):
    """Later methods are better, as are more demonstrations and later seeds."""
    return table(
        {
            "method": name,
            "env": task,
            "seed": seed,
            "demos.trajectories": count,
            "final_score": offset + 0.1 * place + 0.01 * count + 0.01 * seed,
        }
        for place, name in enumerate(names)
        for count in counts
        for task in tasks
        for seed in range(seeds)
    )


def curves_of(results):
    return pd.DataFrame(
        {"run": run.run, "step": step, "score": run.final_score, "train_seconds": 1.0 + step}
        for run in results.itertuples()
        for step in ([0] if run.method == "bc" else [10, 20])
    )


def colours(figure):
    (legend,) = figure.legends
    pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): to_hex(line.get_color()) for text, line in pairs}


def test_pdflatex_compiles_every_table_within_five_and_a_half_inches(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on the PATH")
    tables = []
    for seeds, offset in ((3, -0.9), (5, 10.0)):
        results = comparison(NAMES, seeds, (1, 11), offset=offset)[1:]
        scores, returns = (
            analysis.interquartile_means(results, name) for name in ("final_score", "final_return")
        )
        tables += [
            analysis.paper_table(scores),
            analysis.paper_table(scores, bold=True, by_demonstrations=True),
            analysis.paper_table(returns, bold=True),
            analysis.paper_table(returns, statistic="mean", names={"ant": NAMES[0]}),
        ]
    every = "".join(map(chr, [*range(0x250), *range(0x370, 0x400), *range(0x2010, 0x2270)]))
    tables.append(pd.DataFrame({"character": list(every)}))
    measure = r"\sbox0{\input{t%d}\unskip}\typeout{WIDTH \the\wd0}"
    for number, laid_out in enumerate(tables):
        (tmp_path / f"t{number}.tex").write_text(analysis.to_latex(laid_out), encoding="utf-8")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        + "\n".join(measure % number for number in range(len(tables)))
        + r"\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    widths = [float(width) for width in re.findall(r"WIDTH ([\d.]+)pt", done.stdout)]
    assert len(widths) == len(tables)
    assert max(widths) <= 5.5 * 72.27
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")


def test_a_name_is_spelt_for_pdflatex(caplog):
    assert escape("α-GAIL ≤ Müller") == r"$\alpha$-GAIL $\le$ M\"{u}ller"
    assert escape("模") == "(U+6A21)"
    assert "pdflatex cannot print '模'" in caplog.text


def test_the_tables_options():
    results = comparison(["bc", "ours"], counts=(1, 4), tasks=["hopper", "ant"])
    means = analysis.interquartile_means(results)
    plain = analysis.paper_table(means)
    assert list(plain) == ["method", "ant", "hopper", "all tasks"]
    assert plain.iloc[0, :2].tolist() == ["bc demos.trajectories=1", "0.02 (0.01 to 0.03) (3)"]
    assert analysis.paper_table(means, short=True).iloc[0, 0] == "bc, 1 demonstration"

    names = {"bc": "BC", "ant": "Ant"}
    options = {"statistic": "mean", "bold": True, "names": names, "by_demonstrations": True}
    grouped = analysis.paper_table(means, **options)
    assert grouped[["method", "Ant"]].to_numpy().tolist() == [
        ["1 demonstration", ""],
        ["BC", "0.02 ± 0.01 (3)"],
        ["ours", "0.12 ± 0.01 (3)"],
        ["4 demonstrations", ""],
        ["BC", "0.05 ± 0.01 (3)"],
        ["ours", "0.15 ± 0.01 (3)"],
    ]
    bold = re.findall(r"\\boldmath ([\d.]+)", analysis.to_latex(grouped))
    assert bold == ["0.12"] * 3 + ["0.15"] * 3

    returns = analysis.paper_table(analysis.interquartile_means(results, "final_return"))
    assert returns.iloc[-1, 1:].tolist() == ["150 (140 to 160) (3)"] * 2


def test_the_command_writes_the_table_and_refuses_an_unknown_name(tmp_path, capsys):
    write_runs(comparison(["bc", "ours"], tasks=["hopper"]), tmp_path / "runs")
    command = ["table", str(tmp_path / "runs"), "--bold", "--name"]
    assert main([*command, "ours=α-GAIL", "--out", str(tmp_path / "table.tex")]) == 0
    assert re.search(r"\$\\alpha\$-GAIL & .*boldmath 0.22", (tmp_path / "table.tex").read_text())
    assert main([*command, "our=x"]) == main([*command, "ours"]) == 2
    assert "Did you mean 'ours'" in capsys.readouterr().err
    assert main(["report", str(tmp_path / "runs"), "--name", "ours=bc"]) == 2
    assert "two methods would share a name" in capsys.readouterr().err


@pytest.mark.filterwarnings("error:constrained_layout")
def test_a_reports_table_groups_by_demonstrations_and_takes_display_names(tmp_path):
    text = "methods: [fast, bc]\ntasks: [hopper]\nspace: {demos.trajectories: [1, 4]}"
    write_sweep(tmp_path, text, lambda run: run.trial / 10)
    report = analysis.write_report(tmp_path / "sweep", names={"bc": "BC"}).parent
    latex = (report / "tables/scores.tex").read_text()
    assert re.findall(r"emph\{(.*?)\}", latex) == ["1 demonstration", "4 demonstrations"]
    rows = re.findall(r"^(\w+) & (\d\.\d\d)", latex, re.M)
    assert rows == [("fast", "0.00"), ("BC", "0.10"), ("fast", "0.20"), ("BC", "0.30")]
    assert set(ail.load_results(report)["method"]) == {"fast", "bc"}


def test_a_method_has_one_colour_in_every_figure_and_none_is_dropped():
    names = ["bc", "constant", "fast", *(f"idea {letter}" for letter in "abcdefghi")]
    results = comparison(names, counts=(1, 4), tasks=["hopper"], seeds=2)
    found = colours(figure := analysis.plot_curves(results, curves_of(results)))
    assert list(found) == names
    assert len(set(found.values())) == len(names)
    assert [axes.get_title() for axes in figure.axes] == [
        "hopper, 1 demonstration",
        "hopper, 4 demonstrations",
    ]
    backwards = comparison(names[::-1], counts=(1, 4), tasks=["hopper"], seeds=2)
    assert colours(analysis.plot_profiles(backwards)) == found
    assert colours(analysis.plot_demonstrations(backwards)) == found
    pair = comparison(["constant", "bc"], tasks=["hopper"])
    assert colours(analysis.plot_profiles(pair)).items() <= found.items()
    markers = analysis.plot_means(pair).axes[0].lines
    assert [to_hex(line.get_color()) for line in markers] == [found["bc"], found["constant"]]


def test_a_reference_keeps_its_look_whatever_it_is_drawn_beside():
    references = sorted({name for track in sprint.tracks().values() for name in track.references})
    together = style.looks([*references, *(f"a{number}" for number in range(8))])
    assert len({look["color"] for look in together.values()}) == len(together)
    assert all(style.looks([name]) == {name: together[name]} for name in references)


def test_behaviour_cloning_is_a_horizontal_line():
    results = comparison(["bc", "fast"], tasks=["hopper"])
    for against in ("step", "train_seconds"):
        (axes,) = analysis.plot_curves(results, curves_of(results), against).axes
        ends = axes.lines[0].get_transform().transform(axes.lines[0].get_xydata())
        assert ends[:, 0].tolist() == pytest.approx(axes.bbox.intervalx)
        assert axes.lines[0].get_ydata() == pytest.approx([0.12, 0.12])


@pytest.mark.parametrize(("seeds", "label"), [(1, "score"), (2, "score, median and quartiles")])
def test_curves_span_from_random_to_expert_and_say_what_they_summarise(seeds, label):
    results = comparison(["fast"], tasks=["hopper"], seeds=seeds)
    figure = analysis.plot_curves(results, curves_of(results).assign(score=0.5))
    low, high = figure.axes[0].get_ylim()
    assert low <= 0 < 1 <= high
    assert figure.get_supylabel() == label


def test_training_metrics_load_and_plot_across_seeds(tmp_path):
    rows = {"final_score": 0.5, "status": ["finished", "finished", "unfinished"]}
    for seed, run in enumerate(write_runs(table(rows), tmp_path)):
        for step in (100, 200):
            run.append("metrics", {"step": step, "q": step + seed**2, "episode_length": None})
    results, metrics = ail.load_results(tmp_path), analysis.load_metrics(tmp_path)
    assert list(metrics) == ["run", "step", "q", "episode_length"]
    (line,) = analysis.plot_metric(results, metrics, "q").axes[0].lines
    np.testing.assert_array_equal(line.get_xydata(), [[100, 101], [200, 201]])
    for name, words in (("qq", "Did you mean 'q'"), ("episode_length", "has logged")):
        with pytest.raises(ail.InputError, match=words):
            analysis.plot_metric(results, metrics, name)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("name", [NAMES[1], NAMES[3], "$a\\$b$ \udcff"])
def test_a_runs_curve_is_drawn_whatever_its_method_is_called(name, tmp_path):
    (run,) = write_runs(table({"final_score": [0.5]}), tmp_path)
    draw_curve(run, f"{name} on hopper, seed 0", 0, 1000)
    assert run.curve_path.read_bytes().startswith(b"\x89PNG")
