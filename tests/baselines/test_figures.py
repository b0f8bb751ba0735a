"""The pages' scores are the stored runs', and the small presets are what those runs used."""

from pathlib import Path

import pytest

import ail
from ail.config.presets import build_config
from ail.settings.tree import walk

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "experiments/baselines"


@pytest.mark.parametrize("preset", sorted(FOLDER.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_page_gives_the_scores_of_its_small_preset(preset):
    runs, page = ail.load_results(FOLDER / "results"), ROOT / f"docs/methods/{preset.stem}.md"
    runs = runs[runs["method"] == preset.stem].sort_values("seed")
    assert len(runs)
    for env, seeds in runs.groupby("env"):
        config = build_config(env, str(preset))
        scores = ", ".join(f"{score:.2f}" for score in seeds["final_score"])
        assert f"| `{env}` | {config.steps:,} | {scores} |" in page.read_text()
        for key, _, value in [*walk(config.learner, "learner."), *walk(config.reward, "reward.")]:
            if isinstance(value, int | float) and key in seeds:
                assert list(seeds[key]) == pytest.approx([value] * 3), key
