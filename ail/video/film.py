"""Draw a policy's episode and a demonstration side by side."""

import contextlib
import dataclasses
import itertools
import logging
from collections.abc import Callable, Iterator
from typing import Any

import mujoco
from PIL import Image, ImageDraw, ImageOps

from ail.data.episode import Episode
from ail.demos.checks.replayer import follow
from ail.demos.loading import load_for
from ail.demos.selection import select
from ail.envs.bodies import BODIES
from ail.envs.maker import EnvMaker
from ail.errors import InputError
from ail.machine.memory import check_fit, limits
from ail.saved.policy import Player, Policy
from ail.training.evaluation import fresh_seeds

log = logging.getLogger(__name__)

_FRAME_SECONDS = 0.04
_PIXEL_BYTES = 8  # four as it is drawn, and four beside the other side


def film(
    policy: Policy, source: str | None, seed: int, seconds: float, size: int
) -> tuple[list[Image.Image], float]:
    """Return the frames, and the seconds between two. A side that ends early stands still."""
    size -= size % 2
    with contextlib.ExitStack() as stack:
        env = stack.enter_context(_drawable(policy.make_env))
        step = getattr(env.unwrapped, "dt", None) or 1 / env.metadata.get("render_fps", 25)
        every = max(1, round(_FRAME_SECONDS / step))
        sides = {"policy": (env, _play(policy, env, seed))}
        if episode := _demonstration(source, policy.make_env, seed):
            other = stack.enter_context(_drawable(policy.make_env))
            if steps := follow(other, episode):
                sides["demonstration"] = other, steps
            else:
                log.warning("%s cannot be put in a demonstration's states.", policy.env)
        length = max(1, round(seconds / step))
        pixels = min(length, env.time_limit or length) // every * len(sides) * size**2
        check_fit({"the frames": _PIXEL_BYTES * pixels}, 0, limits(), "--size or --seconds")
        films = []
        for label, (side, steps) in sides.items():
            with _camera(side, size) as draw:
                shown = itertools.islice(steps, 0, length, every)
                films.append([_labelled(draw(), label, size) for _ in shown])
    frames = [Image.new("RGB", (size * len(films), size)) for _ in max(films, key=len)]
    for (time, frame), (place, film) in itertools.product(enumerate(frames), enumerate(films)):
        frame.paste(film[min(time, len(film) - 1)], (place * size, 0))
    return frames, every * step


def _drawable(maker: EnvMaker) -> Any:
    if maker.name in BODIES:
        return maker()
    keywords = maker.keywords.updated({"render_mode": "rgb_array"}, "env_kwargs")
    return dataclasses.replace(maker, keywords=keywords)()


def _demonstration(source: str | None, maker: EnvMaker, seed: int) -> Episode | None:
    return select(load_for(source, maker).episodes, 1, 1, seed)[0][0] if source else None


def _play(policy: Policy, env: Any, seed: int) -> Iterator[None]:
    """Leave `env` in each state of an episode in turn."""
    (start,) = fresh_seeds(policy, seed, 1)
    observation, player, ended = env.reset(seed=start)[0], Player(policy), False
    while not ended:
        yield
        observation, _, terminated, truncated, _ = env.step(player(observation))
        ended = terminated or truncated


@contextlib.contextmanager
def _camera(env: Any, size: int) -> Iterator[Callable[[], Any]]:
    if env.name not in BODIES:
        yield lambda: _rendered(env)
        return
    model = env.model.__copy__()
    model.vis.global_.offwidth = model.vis.global_.offheight = size
    model.vis.quality.shadowsize = 1024
    with mujoco.Renderer(model, size, size) as renderer:

        def draw() -> Any:
            renderer.update_scene(env.data, "track")
            return renderer.render()

        yield draw


def _rendered(env: Any) -> Any:
    try:
        if (pixels := env.render()) is not None:
            return pixels
        reason = "it returns no picture"
    except Exception as error:
        reason = str(error).rstrip(".") or type(error).__name__
    raise InputError(f"cannot draw {env.name}: {reason}.")


def _labelled(pixels: Any, label: str, size: int) -> Image.Image:
    picture = ImageOps.pad(Image.fromarray(pixels), (size, size))
    options: dict[str, Any] = {
        "font_size": max(10, size // 16),
        "stroke_width": 1,
        "stroke_fill": "black",
    }
    ImageDraw.Draw(picture).text((6, 4), label, "white", **options)
    return picture
