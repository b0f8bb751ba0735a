"""Push-T, against people's recordings and a plain version that takes no short cut."""

import cmath
import json
import subprocess
import sys

import numpy as np
import pymunk
import pytest
import shapely
from gymnasium.utils.env_checker import check_env
from PIL import Image

import ail
from ail.cli.main import main
from ail.envs import pusht_geometry as shapes
from ail.envs.batch import EnvBatch
from ail.envs.maker import EnvMaker
from ail.envs.pusht import observe
from ail.envs.rollout import roll_out


def polygon(x, y, angle):
    parts = shapely.union(shapely.Polygon(shapes.BAR), shapely.Polygon(shapes.STEM))
    turned = shapely.affinity.rotate(parts, angle, (0, 0), use_radians=True)
    return shapely.affinity.translate(turned, x, y)


GOAL = polygon(256, 256, np.pi / 4)
START_OF_SEED_0 = [
    390.0,
    304.0,
    241.542556409,
    268.516973543,
    3.399036897,
]  # as gym-pusht 0.1.8 gives it


def covered(pose):
    return GOAL.intersection(polygon(*pose)).area / GOAL.area


def plainly(state, targets):
    """Yield each state, with every tick simulated through pymunk's public interface."""
    space, corners = pymunk.Space(), [(5, 506), (5, 5), (506, 5), (506, 506)]
    space.damping = 0
    for i in range(4):
        space.add(pymunk.Segment(space.static_body, corners[i], corners[(i + 1) % 4], 2))
    pusher = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
    block = pymunk.Body(1, 2 * pymunk.moment_for_poly(1, shapes.BAR))
    block.center_of_gravity, block.angle = (0, 45), state[4]
    pusher.position, block.position = tuple(state[:2]), tuple(state[2:4])
    space.add(pusher, pymunk.Circle(pusher, 15))
    space.add(block, pymunk.Poly(block, shapes.BAR), pymunk.Poly(block, shapes.STEM))
    space.step(0.01)
    for target in targets:
        for _ in range(10):
            offset = pymunk.Vec2d(*target) - pusher.position
            pusher.velocity += 0.01 * (100 * offset - 20 * pusher.velocity)
            space.step(0.01)
        yield [*pusher.position, *block.position, block.angle]


def wandering(seed, steps=100):
    """Return targets that mix slow moves, halts and leaps."""
    random = np.random.default_rng(seed)
    sizes = random.choice([0, 10, 150], (steps, 1), p=[0.3, 0.6, 0.1])
    return np.abs((256 + (sizes * random.normal(size=(steps, 2))).cumsum(0) + 512) % 1024 - 512)


@pytest.fixture(scope="module")
def people(samples):
    return samples / "pusht/pusht_cchi_v7_state.npz"


def test_coverage_and_its_bound_agree_with_shapely():
    random = np.random.default_rng(0)
    aligned = [(256, 256, np.pi / 4 * turns) for turns in (1, 3, 5)]
    poses = [256, 256, np.pi / 4] + random.normal(size=(300, 3)) * [40, 40, 2] * np.c_[
        10 ** random.uniform(-3, 0, 300)
    ]
    for x, y, angle in [*aligned, *poses]:
        found = shapes.coverage(position := complex(x, y), turn := cmath.rect(1, angle))
        assert found == pytest.approx(covered((x, y, angle)), abs=1e-9)
        shift = abs(position - shapes.GOAL + (turn - shapes.GOAL_TURN) * shapes.CENTRE)
        gain = shapes.GAIN_A_PIXEL * shift + shapes.GAIN_A_RADIAN * abs(angle - np.pi / 4)
        assert found + gain >= 1 - 1e-9


@pytest.mark.parametrize("seed", [0, 2, 3, 4, 5])
def test_the_short_cuts_change_nothing(seed):
    env, start, targets = ail.make_env("pusht"), [200, 200, 250, 270, 0.5], wandering(seed)
    assert env.set_stored_state({"state": start})
    seen, rewards, *_ = zip(*map(env.step, targets), strict=True)
    states = np.array(list(plainly(start, targets.tolist())))
    assert np.ptp(states[:, 4]) > 0.01
    np.testing.assert_allclose(seen, observe(states), atol=1e-5)
    best = np.maximum.accumulate([covered(state[2:]) for state in states])
    np.testing.assert_allclose(np.cumsum(rewards), best / 0.95, atol=1e-6)


def test_success_ends_nothing_and_can_be_lost_again():
    env = ail.make_env("pusht")
    env.set_stored_state({"state": [100, 100, 256, 256, np.pi / 4]})
    steps = [env.step([100, 100] if time < 5 else [300, 300]) for time in range(300)]
    _, rewards, terminated, truncated, infos = zip(*steps, strict=True)
    assert (rewards[0], sum(rewards), any(terminated), truncated.index(True)) == (1, 1, False, 299)
    assert [infos[time]["success"] for time in (0, 4, -1)] == [True, True, False]


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_it_is_a_gymnasium_environment_that_starts_as_gym_pusht_does():
    env = ail.make_env("PushT")
    check_env(env, skip_render_check=True)
    np.testing.assert_allclose(env.reset(seed=0)[0], observe(START_OF_SEED_0), atol=1e-6)
    assert np.isfinite(env.step([np.nan, 1e30])[0]).all()
    with pytest.raises(ail.InputError, match="takes no env_kwargs"):
        ail.make_env("pusht", damping=1)


def test_a_restored_batch_goes_on_bit_for_bit():
    first, second = (EnvBatch(EnvMaker("pusht"), seeds) for seeds in (range(4), range(4, 8)))
    actions, everyone = np.stack([wandering(seed, 400) for seed in range(4)], 1), np.ones(4, bool)
    for action in actions[:150]:
        first.step(action, everyone)
    assert not second.restore(json.loads(json.dumps(first.snapshot()))).any()
    for action in actions[150:]:
        np.testing.assert_equal(first.step(action, everyone), second.step(action, everyone))
    assert first.pop_episode_lengths() == [300] * 4


def test_peoples_episodes_replay_open_loop(people):
    env, errors, returns = ail.make_env("pusht"), [], []
    episodes = ail.load_demos(people, "pusht")
    for episode in episodes:
        env.set_stored_state(episode.start)
        seen, rewards, *_ = zip(*map(env.step, episode.with_last_step()["actions"]), strict=True)
        errors.append(np.abs(seen[:-1] - episode.observations[1:]).max())
        returns.append(sum(rewards))
    assert (len(episodes), sum(episode.played for episode in episodes)) == (206, 25_650)
    assert not any(episode.flaw or episode.terminated for episode in episodes)
    assert np.less(errors, 1).sum() >= 205
    assert np.mean([episode.total_reward for episode in episodes]) == pytest.approx(0.892, abs=1e-3)
    assert np.mean(returns) == pytest.approx(0.946, abs=2e-3)


def test_the_check_passes_them_but_not_with_late_actions(people, tmp_path):
    assert main(["demos", "check", str(people), "--env", "pusht"]) == 0
    columns = dict(np.load(people))
    np.savez(tmp_path / "late.npz", **columns | {"action": np.roll(columns["action"], -1, axis=0)})
    assert main(["demos", "check", str(tmp_path / "late.npz"), "--env", "pusht"]) == 1


@pytest.mark.slow
def test_a_run_scores_its_return_and_is_filmed_without_opengl(tmp_path, monkeypatch):
    def circle(seen):
        return np.clip(seen[:, 2:4] + (seen[:, :2] - seen[:, 2:4])[:, ::-1] * [0.7, -0.7], 0, 512)

    episodes = [run.to_episode() for run in roll_out(EnvMaker("pusht"), circle, range(3))]
    settings = {"pretrain.steps": 5, "eval.episodes": 2}
    result = ail.run("pusht", "bc", demos=episodes, out=tmp_path / "run", settings=settings)
    assert result.final_score == result.final_return
    assert result.final_success == 0
    np.savez(tmp_path / "own.npz", obs=episodes[0].observations, acts=episodes[0].actions)
    monkeypatch.setenv("MUJOCO_GL", "none that works")
    flags = ["--demos", str(tmp_path / "own.npz"), "--seconds", "2", "--size", "64"]
    assert main(["video", str(result.directory), *flags]) == 0
    with Image.open(result.directory / "video.gif") as video:
        assert video.size == (128, 64)
        assert video.n_frames > 10


def test_a_program_that_still_holds_an_episode_exits_without_a_word():
    program = "import ail; policy = ail.load_policy('bundled', env='hopper')"
    program += "; env = ail.make_env('pusht'); env.reset()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
