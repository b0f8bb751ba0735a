"""Declare components: frozen dataclasses of settings that are also JAX pytrees.

A *traced* setting (a rate, a weight) is a leaf of the pytree, so runs that differ only in those
share one compiled program. Any other setting is static and may set a shape or a branch.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar, dataclass_transform

import jax

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Setting:
    """What is known of one setting beside its type and default."""

    doc: str
    study: str | None = None
    above: float | None = None
    least: float | None = None
    below: float | None = None
    most: float | None = None
    among: Mapping[str, Any] | None = None


def setting(default: Any, doc: str, *, traced: bool = False, **facts: Any) -> Any:
    """Declare a setting. `facts` are its number in the study and its bounds (see `Setting`)."""
    metadata = {"setting": Setting(doc, **facts), "static": not traced}
    return dataclasses.field(default=default, metadata=metadata)


def static() -> Any:
    """Declare a field that is no setting of the user's, but that sets a shape or a branch."""
    return dataclasses.field(metadata={"static": True})


def one_of(table: Mapping[str, type], default: Any) -> Any:
    """Declare a section that holds one component of `table`, chosen by its `name` key."""
    return dataclasses.field(default=default, metadata={"one_of": table})


def any_of(table: Mapping[str, type], default: tuple[Any, ...]) -> Any:
    """Declare a section that holds any number of components of `table`, each under its name."""
    return dataclasses.field(default=default, metadata={"any_of": table})


@dataclass_transform(frozen_default=True, kw_only_default=True)
def component(cls: type[T]) -> type[T]:
    """Make `cls` a frozen dataclass and a pytree whose leaves are its traced settings."""
    return jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, kw_only=True)(cls))
