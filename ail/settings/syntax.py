"""What a module's source does, as text that comments and layout leave unchanged."""

import ast
import collections
import sys
from collections.abc import Iterable, Iterator

_INERT_IMPORTS = {*sys.stdlib_module_names, "ail", "flax", "jax", "numpy", "optax", "scipy"}
_INERT_IMPORTS.remove("__future__")
_INERT_CALLS = {"component", "setting", "static", "property", "staticmethod", "classmethod"}
_REFLECTION = {
    *("globals", "locals", "vars", "eval", "exec", "modules", "import_module", "getmodule"),
    *("__import__", "__dict__", "__globals__", "__subclasses__", "__init_subclass__"),
    *("metaclass", "*"),
}
"""Words by which code can reach a definition without naming it."""


def reflects(module: ast.Module) -> bool:
    """Whether the code may use definitions that it does not name."""
    nodes = ast.walk(module)
    words = (
        getattr(node, field, None) for node in nodes for field in ("id", "attr", "arg", "name")
    )
    return not _REFLECTION.isdisjoint(words)


def essence(module: ast.Module, used_by: str | None = None) -> str:
    """Return the module without comments, docstrings or layout, the same in every Python.

    With `used_by`, a definition is left out if that class never reaches it, and if merely making
    it can change nothing.
    """
    statements = [part for statement in module.body for part in _one_name_each(statement)]
    nodes = (node for node in ast.walk(module) if not isinstance(node, ast.Import | ast.ImportFrom))
    bindings = collections.Counter(map(_bound, nodes))
    inert = _INERT_CALLS - {_bound(node) for node in statements if not _is_inert_import(node)}
    if used_by is not None:
        statements = _reached(statements, used_by, inert)
    # Formatters sort imports, which changes nothing where each name is bound once.
    unordered = [s for s in statements if _is_inert_import(s) and bindings[_bound(s)] == 1]
    ordered = [statement for statement in statements if statement not in unordered]
    return "".join(sorted(map(_text, unordered))) + _text(ordered)


def _reached(statements: list[ast.stmt], name: str, inert: set[str]) -> list[ast.stmt]:
    reached = [s for s in statements if not _only_defines(s, inert)]
    wanted = {name, *_mentioned(reached)}
    while more := [s for s in statements if _bound(s) in wanted and s not in reached]:
        reached += more
        wanted.update(_mentioned(more))
    return sorted(reached, key=statements.index)


def _mentioned(statements: Iterable[ast.stmt]) -> Iterator[str]:
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value.rpartition(":")[2]  # as in `module:Class`


def _one_name_each(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.Import):
        return [ast.Import([alias]) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [a], statement.level) for a in statement.names]
    return [statement]


def _bound(node: ast.AST) -> str | None:
    """Return the name that a definition, a simple assignment, or a part of one binds."""
    match node:
        case ast.Import([alias]) | ast.ImportFrom(_, [alias]):
            return _bound(alias)
        case ast.alias(name, other):
            return other or name.partition(".")[0]
        case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
            return name
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return None


def _is_inert_import(statement: ast.stmt) -> bool:
    match statement:
        case ast.Import([ast.alias(module)]) | ast.ImportFrom(str(module), _, 0):
            return module.partition(".")[0] in _INERT_IMPORTS and _bound(statement) != "*"
    return False


def _only_defines(statement: ast.stmt, inert: set[str]) -> bool:
    """Whether running a statement binds one name, and calls nothing but what is `inert`."""
    run_now: list[ast.AST | None]
    match statement:
        case ast.FunctionDef():
            called, run_now = statement.decorator_list, [statement.args, statement.returns]
        case ast.ClassDef() if all(_only_defines(part, inert) for part in statement.body):
            called, run_now = statement.decorator_list, [*statement.bases, *statement.keywords]
        case ast.Assign([ast.Name()]) | ast.AnnAssign(ast.Name()):
            called, run_now = [], [statement]
        case _:
            return _is_inert_import(statement) or _is_idle(statement)
    nodes = [node for part in filter(None, run_now) for node in ast.walk(part)]
    called = called + [node.func for node in nodes if isinstance(node, ast.Call)]
    return not any(isinstance(node, ast.NamedExpr) for node in nodes) and all(
        isinstance(function, ast.Name) and function.id in inert for function in called
    )


def _is_idle(node: object) -> bool:
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
    return False


def _text(node: object) -> str:
    """Unlike `ast.dump`, skip empty fields, of which newer Pythons have more."""
    if isinstance(node, list):
        return f"[{','.join(_text(part) for part in node if not _is_idle(part))}]"
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # to which Python 3.12 adds empty pieces
        return "f" + _text([part for part in node.values if getattr(part, "value", None) != ""])
    if isinstance(node, ast.AST):
        fields = sorted(item for item in ast.iter_fields(node) if item[1] not in (None, []))
        return f"{type(node).__name__}({','.join(f'{k}={_text(v)}' for k, v in fields)})"
    return ascii(node)
