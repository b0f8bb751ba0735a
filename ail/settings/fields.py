"""Declare components: frozen dataclasses of settings that are also JAX pytrees.

A *traced* setting (a rate, a weight) is a leaf of the pytree, so runs that differ only in those
share one compiled program. Any other setting is static and may set a shape or a branch.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar, dataclass_transform

import jax

from ail.settings.plugins import remember

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Setting:
    """What is known of one setting beside its type and default."""

    doc: str
    study: str | None = None
    """Its number among the study's choices."""
    grid: tuple[Any, ...] = ()
    """The values that the study tries, where they are not all that the type allows."""
    requires: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """What other settings, or traits of the chosen components, must be for it to have an effect."""
    shows_under: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """Further settings that make every value of the grid differ. It also works without them."""
    above: float | None = None
    least: float | None = None
    below: float | None = None
    most: float | None = None
    among: Mapping[str, Any] | None = None


def setting(default: Any, doc: str, *, traced: bool = False, **facts: Any) -> Any:
    """Declare a setting. `facts` are its bounds and the other fields of `Setting`."""
    metadata = {"setting": Setting(doc, **facts), "static": not traced}
    return dataclasses.field(default=default, metadata=metadata)


def static(default: Any = dataclasses.MISSING) -> Any:
    """Declare a field that is no setting of the user's, but that sets a shape or a branch."""
    return dataclasses.field(default=default, metadata={"static": True})


def from_task(default: Any) -> Any:
    """Declare a static field that the task decides. It is no part of a run's settings."""
    return dataclasses.field(default=default, metadata={"static": True, "from_task": True})


def one_of(table: Mapping[str, type], default: Any, doc: str, study: str | None = None) -> Any:
    """Declare a section that holds one component of `table`, or a user's, chosen by its `name`."""
    return dataclasses.field(default=default, metadata={"one_of": Setting(doc, study, among=table)})


def any_of(
    table: Mapping[str, type], default: tuple[Any, ...], doc: str, study: str | None = None
) -> Any:
    """Declare a section that holds any number of such components, each under its name."""
    return dataclasses.field(default=default, metadata={"any_of": Setting(doc, study, among=table)})


@dataclass_transform(frozen_default=True, kw_only_default=True)
def component(cls: type[T]) -> type[T]:
    """Make `cls` a frozen dataclass and a pytree whose leaves are its traced settings."""
    remember(cls)
    made: Any = dataclasses.dataclass(frozen=True, kw_only=True)(cls)
    fixed = [field.name for field in dataclasses.fields(made) if field.metadata.get("static")]
    traced = [field.name for field in dataclasses.fields(made) if field.name not in fixed]

    def flatten(node: T) -> tuple[list[Any], tuple[Any, ...]]:
        return [getattr(node, n) for n in traced], tuple(getattr(node, n) for n in fixed)

    def flatten_with_keys(node: T) -> tuple[list[Any], tuple[Any, ...]]:
        children, values = flatten(node)
        return list(zip(map(jax.tree_util.GetAttrKey, traced), children, strict=True)), values

    def unflatten(values: Any, children: Any) -> T:
        return made(**dict(zip([*fixed, *traced], [*values, *children], strict=True)))

    # Under `register_dataclass`, JAX 0.10 finds two classes of the same shape equal, so that `jit`
    # now and then runs one's program for the other: the GAIL reward's for AIRL's, say.
    jax.tree_util.register_pytree_with_keys(made, flatten_with_keys, unflatten, flatten)
    return made
