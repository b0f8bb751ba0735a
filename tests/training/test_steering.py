"""Chunks, `flow`, `nearest`, `steer` and `auto`, on a small task with an object to carry."""

import gymnasium
import numpy as np
import pytest

import ail
from ail.cli.main import main
from ail.data.episode import Episode
from ail.demos.formats.flat import join
from ail.extend import RewardSource, component
from ail.runs.directory import RunDirectory
from ail.training.launch import configure
from tests.helpers import outcome

LIMIT = 12
SMALL = {
    "envs": 10,
    "chunk": 3,
    "pretrain": {"steps": 3000, "batch_size": 32},
    "replay": {"start": 240, "batch_size": 32, "ratio": 4},
    "combined_updates": 4,
    "learner": {"policy_width": 32, "policy_depth": 2, "critic_width": 16},
    "eval": {"episodes": 20, "every": 400},
    "checkpoint.every": 400,
    "log.every": 200,
}


class Carry(gymnasium.Env):
    """A hand goes to the action. A load follows it while it is near, and is wanted at 5."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,), float)
    action_space = gymnasium.spaces.Box(-10, 10, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.np_random.uniform(-8, -2, 2)
        return self.seen.copy(), {}

    def step(self, action):
        hand, load = self.seen
        move = np.clip(action[0] - hand, -2, 2)
        self.seen = np.array([hand + move, load + move * (abs(hand - load) < 0.6)])
        return self.seen.copy(), -abs(self.seen[1] - 5), False, False, {}


gymnasium.register("Carry-v0", Carry, max_episode_steps=LIMIT)


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    env, episodes = Carry(), []
    for seed in range(20):
        seen, actions, rewards = [env.reset(seed=seed)[0]], [], []
        for _ in range(LIMIT):
            hand, load = seen[-1]
            target = hand + 5 - load if abs(hand - load) < 1 else load
            actions.append([np.clip(target, hand - 2, hand + 2)])
            observation, reward, *_ = env.step(actions[-1])
            seen.append(observation)
            rewards.append(reward)
        episodes.append(Episode(np.array(seen), np.array(actions), np.array(rewards)))
    np.savez(path := tmp_path_factory.mktemp("demos") / "carry.npz", **join(episodes))
    return path


def arguments(demos, out, **changes):
    return {"demos": demos, "out": out, "steps": 1200, "settings": SMALL | changes}


@pytest.fixture(scope="module")
def steered(demos, tmp_path_factory):
    return ail.run("Carry-v0", **arguments(demos, tmp_path_factory.mktemp("steered") / "run"))


def test_the_default_steers_and_names_the_run_so(steered):
    assert RunDirectory(steered.directory).read_config()["method"] == "steer"
    assert steered.final_score > 0.3  # random actions score 0


def test_a_steered_run_resumes_exactly_in_the_middle_of_a_chunk(steered, demos, tmp_path):
    for evaluated in ail.train("Carry-v0", **arguments(demos, tmp_path)):
        if evaluated.row["step"] == 400:
            break
    ail.run("Carry-v0", **arguments(demos, tmp_path))
    assert outcome(tmp_path) == outcome(steered.directory)


def test_a_saved_policy_is_called_a_step_at_a_time(steered):
    policy, env = ail.load_policy(steered.directory), Carry()
    for seed in range(2):
        policy.reset()
        seen, state = env.reset(seed=seed)[0], policy.initial_state()
        first = ail.load_network(steered.directory, "policy")(seen)
        for step in range(7):
            action, state = policy.step(seen, state)
            assert action.shape == (1,)
            assert action == policy(seen)
            assert step or action == first
            seen = env.step(action)[0]
    assert ail.load_reward(steered.directory)(seen, action, seen) >= 0


def test_nearest_repeats_a_demonstration(demos, tmp_path):
    ail.run("Carry-v0", "nearest", demos=demos, out=tmp_path, settings={"chunk": 3})
    policy, episode = ail.load_policy(tmp_path), ail.load_demos(demos)[3]
    taken = [policy(episode.observations[0]) for _ in range(3)]
    np.testing.assert_allclose(taken, episode.actions[:3], atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "picked", "reason"),
    [
        ({}, "steer", "(column 1 of"),
        ({"demos.stride": 2}, "fast", "thinned"),
        ({"demos.actions": False}, "fast", "no actions"),
        ({"learner.n_step": 2}, "fast", "learner.n_step is set"),
        ({"learner": "td3"}, "fast+td3", "the learner is set"),
    ],
)
def test_auto_says_what_it_picks_and_why(demos, changes, picked, reason):
    _, config, (notice,) = configure("Carry-v0", "auto", {"demos.source": demos}, changes)
    assert config.method == picked
    assert reason in notice


@pytest.mark.parametrize("task", ["hopper", "halfcheetah"])
def test_auto_keeps_fast_for_locomotion_also_from_whole_episodes(task):
    assert configure(task, "auto", {}, {"demos.stride": 1})[1].method == "fast"


@pytest.mark.parametrize(
    ("preset", "changes", "cause"),
    [
        ("steer", {"chunk": 2, "demos.stride": 2}, "demos.stride=1"),
        ("steer", {"demos.actions": False}, "has no actions"),
        ("recurrent", {"chunk": 2}, "recurrent_sac takes one step"),
        ("gail", {"chunk": 2}, "ppo takes one step"),
    ],
)
def test_what_cannot_be_chunked_is_refused(demos, tmp_path, preset, changes, cause):
    with pytest.raises(ail.InputError, match=cause):
        ail.run("Carry-v0", preset, demos=demos, out=tmp_path / "run", settings=changes)
    assert not (tmp_path / "run").exists()


@component
class Leftwards(RewardSource):
    def reward(self, state, batch):
        return -batch.observation[:, 0]


@pytest.mark.slow
def test_the_clone_takes_over_from_a_policy_that_a_reward_has_misled(demos, tmp_path):
    def score(name, **changes):
        given = arguments(demos, tmp_path / name, reward=Leftwards, **changes)
        return ail.run("Carry-v0", "steer", **given | {"steps": 12_000}).final_score

    assert score("guarded") > score("kept", **{"learner.tolerance": 1e6}) + 0.3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "changes"),
    [*(("steer", {"reward": name}) for name in ("pwil", "sqil", "drail")), ("fast", {})],
)
def test_chunks_train_under_other_rewards_and_learners(demos, tmp_path, preset, changes):
    result = ail.run("Carry-v0", preset, **arguments(demos, tmp_path, **changes))
    last = RunDirectory(tmp_path).read_log("metrics")[-1]
    assert result.status == "finished"
    assert last["reward_min"] < last["reward_max"]


@pytest.mark.slow
def test_steering_goes_on_from_a_flow_runs_clone(demos, tmp_path):
    ail.run("Carry-v0", "flow", **arguments(demos, tmp_path / "flow") | {"steps": 0})
    assert len(RunDirectory(tmp_path / "flow").read_log("evaluations")) == 10
    ail.run("Carry-v0", **arguments(demos, tmp_path / "steer", start_from=str(tmp_path / "flow")))
    before, after = (ail.load_weights(tmp_path / name) for name in ("flow", "steer"))
    np.testing.assert_array_equal(
        before["policy/flow/output/kernel"], after["policy/clone/output/kernel"]
    )


@pytest.mark.slow
def test_a_sweep_steers_a_population_with_selections_of_its_own(demos, tmp_path):
    settings = SMALL | {"steps": 600, "demos": {"source": str(demos), "trajectories": 9}}
    sweep = {"tasks": [f"{__name__}:Carry-v0"], "methods": ["auto"], "seeds": [1, 2]}
    (tmp_path / "s.yaml").write_text(str(sweep | {"population": 2, "settings": settings}))
    assert main(["sweep", str(tmp_path / "s.yaml"), "--out", str(tmp_path / "out")]) == 0
    table = ail.load_results(tmp_path / "out")
    assert table[["learner.name", "population", "status"]].to_numpy().tolist() == 2 * [
        ["steer", 2, "finished"]
    ]
