"""A policy's one way to act as an ONNX model, and the check that the two agree."""

import json
from typing import Any

import jax
import numpy as np
import onnx
import onnxruntime
from onnx import helper

from ail import __version__
from ail.errors import InputError
from ail.export.graph import BATCH, Graph, Tensor, element_type
from ail.export.translation import translate
from ail.saved.policy import Policy

TOLERANCE = 1e-4
"""Of each column of the action, or of that column's largest value where that is above 1."""
STEPS, BATCHES = 100, (1, 7)
_OPSET, _IR_VERSION = 18, 8


def to_onnx(policy: Policy) -> onnx.ModelProto:
    """Return a model that does what `policy.step` does without a key."""
    size, origin = len(policy.scales.moments.mean), policy.origin
    first, structure = jax.tree.flatten(policy.initial_state(1))
    states = {f"state_{number}": part for number, part in enumerate(first)}
    raw = _observations(policy, np.random.default_rng(0), 1)
    example, _ = policy.step(raw, policy.initial_state(1))

    def act(observation: jax.Array, *state: jax.Array) -> Any:
        return policy.on_device(observation, jax.tree.unflatten(structure, state), None)

    graph = Graph(Tensor("observation"))
    seen = graph.reshape(Tensor("observation"), (BATCH, size))
    if np.any(origin.observation):
        seen = graph.cast(graph("Sub", seen, np.float64(origin.observation)), np.float32)
    traced = [np.zeros((1, size), np.float32), *first]
    traced = [jax.ShapeDtypeStruct((BATCH, *part.shape[1:]), part.dtype) for part in traced]
    action, *later = translate(graph, act, traced, [seen, *map(Tensor, states)])
    action = graph.cast(action, example.dtype)
    if np.any(origin.action):
        action = graph("Add", action, np.asarray(origin.action, example.dtype))
    graph.name_as("action", graph.reshape(action, (BATCH, *example.shape[1:])))
    for name, part in zip(states, later, strict=True):
        graph.name_as(f"next_{name}", part)

    inputs = _declare({"observation": raw} | states)
    outputs = _declare({"action": example} | {f"next_{n}": part for n, part in states.items()})
    model = helper.make_model(
        helper.make_graph(graph.nodes, "policy", inputs, outputs, [*graph.constants.values()]),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="ail",
        producer_version=__version__,
    )
    initial = {n: {"dtype": x.dtype.name, "value": x[0].tolist()} for n, x in states.items()}
    facts = {"initial_state": initial, "parts": dict(policy.parts)}
    helper.set_model_props(
        model, {"env": policy.env} | {name: json.dumps(fact) for name, fact in facts.items()}
    )
    return model


def check(policy: Policy, model: bytes) -> float:
    """Return by how much a model's actions differ from the policy's, or refuse it if too much."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # Rounding can tip a near tie in an argmax, but hardly on two sets of observations.
    for seed in range(2):
        generator, found = np.random.default_rng(seed), []
        for batch in BATCHES:
            observations = [_observations(policy, generator, batch) for _ in range(STEPS)]
            found.append((_play(policy, observations), _run(model, options, observations)))
        wanted, given = (np.concatenate(side, 1) for side in zip(*found, strict=True))
        apart = np.abs(given - wanted).max((0, 1))
        largest = np.abs(wanted - policy.origin.action).max((0, 1), initial=1)
        if (apart <= TOLERANCE * largest).all():
            return float(apart.max())
    raise _refusal(f"its actions differ from the policy's by up to {apart.max():.2g}")


def _play(policy: Policy, observations: list[np.ndarray]) -> np.ndarray:
    state, actions = policy.initial_state(len(observations[0])), []
    for observation in observations:
        action, state = policy.step(observation, state)
        actions.append(action.reshape(len(action), -1))
    return np.array(actions)


def _run(model: bytes, options: Any, observations: list[np.ndarray]) -> np.ndarray:
    """Do the same from the file alone, as its user will."""
    batch, actions = len(observations[0]), []
    try:
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        initial = json.loads(session.get_modelmeta().custom_metadata_map["initial_state"])
        state = {n: np.array([x["value"]] * batch, x["dtype"]) for n, x in initial.items()}
        for observation in observations:
            action, *later = session.run(None, {"observation": observation, **state})
            state = dict(zip(state, later, strict=True))
            actions.append(action.reshape(batch, -1))
    except Exception as error:  # onnxruntime's errors have no base class of their own
        raise _refusal(f"onnxruntime cannot run it ({str(error).strip()})") from None
    return np.array(actions)


def _refusal(reason: str) -> InputError:
    return InputError(
        f"the policy was not exported, since {reason}. See in docs/export.md what a policy may use."
    )


def _observations(policy: Policy, generator: np.random.Generator, batch: int) -> np.ndarray:
    """Draw observations with the normaliser's mean and spread, as the file takes them."""
    moments, shapes = jax.device_get(policy.scales.moments), list(policy.parts.values())
    spread = np.sqrt(moments.variance) if moments.rows else 1
    flat = generator.normal(moments.mean, spread, (batch, moments.mean.size))
    flat += policy.origin.observation
    if policy.encoding.states:  # a tabular task's are numbered
        first, count = policy.encoding.states
        flat = generator.integers(first, first + count, flat.shape).astype(float)
    shaped = flat.reshape(batch, *shapes[0]) if len(shapes) == 1 else flat
    return shaped.astype(np.float64 if np.any(policy.origin.observation) else np.float32)


def _declare(examples: dict[str, np.ndarray]) -> list[onnx.ValueInfoProto]:
    return [
        helper.make_tensor_value_info(name, element_type(part.dtype), ["batch", *part.shape[1:]])
        for name, part in examples.items()
    ]
