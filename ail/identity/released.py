"""Work out the hashes that releases before 0.2 stored for the user's code, to check their runs.

The first hashed whole files. The second left out the definitions that a component never names.
Stored runs rest on every detail, so nothing here may change.
"""

import ast
import collections
import hashlib
import sys
from collections.abc import Iterable, Iterator

from ail.identity.code import canonical, imports, is_idle, module_file, parse, with_parents
from ail.settings.watch import users_file

_INERT_IMPORTS = {*sys.stdlib_module_names, "ail", "flax", "jax", "numpy", "optax", "scipy"}
_INERT_IMPORTS.remove("__future__")
_INERT_CALLS = {"component", "setting", "static", "property", "staticmethod", "classmethod"}
_REFLECTION = {
    *("globals", "locals", "vars", "eval", "exec", "modules", "import_module", "getmodule"),
    *("__import__", "__dict__", "__globals__", "__subclasses__", "__init_subclass__"),
    *("metaclass", "*"),
}
"""Words by which code can reach a definition without naming it."""


def hashes(name: str) -> set[str]:
    """Return the hash that each of those releases would store today for `module:thing`."""
    home, _, thing = name.partition(":")
    texts = _texts(home, only_at_load=True).values()
    whole = hashlib.sha256(b"".join(hashlib.sha256(text).digest() for text, _ in texts))
    modules = _texts(home, only_at_load=False)
    trees = {module: parse(text) for module, (text, _) in modules.items()}
    separable = (
        home in trees
        and any(isinstance(node, ast.ClassDef) and node.name == thing for node in trees[home].body)
        and not any(home in imported for _, imported in modules.values())
        and not any(map(_reflects, trees.values()))
    )
    parts = [(m, _essence(t, thing if separable and m == home else None)) for m, t in trees.items()]
    return {whole.hexdigest(), hashlib.sha256(ascii(parts).encode()).hexdigest()}


def _texts(home: str, *, only_at_load: bool) -> dict[str, tuple[bytes, list[str]]]:
    """Return the text and the imports of a module, and of the user's modules that it imports."""
    found, waiting = {}, [home] if only_at_load else with_parents([home])
    while waiting:
        path = module_file(name := waiting.pop())
        unloaded = only_at_load and name not in sys.modules
        if name in found or not path or path.suffix != ".py" or unloaded:
            continue
        if name.partition(".")[0] == home.partition(".")[0] or users_file(path):
            text = path.read_bytes().replace(b"\r\n", b"\n")
            nodes = _at_load(parse(text)) if only_at_load else ast.walk(parse(text))
            named = imports(nodes, name, path)
            found[name] = text, named if only_at_load else with_parents(named)
            waiting += found[name][1]
    return dict(sorted(found.items()))


def _at_load(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, ast.FunctionDef):
        for child in ast.iter_child_nodes(node):
            yield from _at_load(child)


def _reflects(module: ast.Module) -> bool:
    fields = "id", "attr", "arg", "name"
    return not _REFLECTION.isdisjoint(getattr(n, f, None) for n in ast.walk(module) for f in fields)


def _essence(module: ast.Module, used_by: str | None) -> str:
    statements = [part for statement in module.body for part in _one_name_each(statement)]
    nodes = (node for node in ast.walk(module) if not isinstance(node, ast.Import | ast.ImportFrom))
    bindings = collections.Counter(map(_bound, nodes))
    inert = _INERT_CALLS - {_bound(node) for node in statements if not _is_inert_import(node)}
    if used_by is not None:
        statements = _reached(statements, used_by, inert)
    # Formatters sort imports, which changes nothing where each name is bound once.
    unordered = [s for s in statements if _is_inert_import(s) and bindings[_bound(s)] == 1]
    ordered = [statement for statement in statements if statement not in unordered]
    return "".join(sorted(map(canonical, unordered))) + canonical(ordered)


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
            return _is_inert_import(statement) or is_idle(statement)
    nodes = [node for part in filter(None, run_now) for node in ast.walk(part)]
    called = called + [node.func for node in nodes if isinstance(node, ast.Call)]
    return not any(isinstance(node, ast.NamedExpr) for node in nodes) and all(
        isinstance(function, ast.Name) and function.id in inert for function in called
    )
