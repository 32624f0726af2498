"""A key for caches that changes whenever the code that fills them does."""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

OWN_PREFIX = "escalation_"

Reference = tuple[str, str]
"""A module, and one name in it. An empty name is the whole module."""


@functools.cache
def code_key(*roots: str) -> str:
    """A digest of ``roots`` and of all that they use. Each is ``module`` or ``module:name``.

    This project's code counts definition by definition, without comments or docstrings, and a
    library counts by its version. Name as a root whatever is imported by a computed name.
    """
    waiting = [(module, name) for module, _, name in (root.partition(":") for root in roots)]
    seen: set[Reference] = set()
    parts = set()
    while waiting:
        if (reference := waiting.pop()) in seen:
            continue
        seen.add(reference)
        module, name = reference
        if not module.startswith(OWN_PREFIX):
            library = module.partition(".")[0]
            parts.add(f"{library} {_version(library)}")
            continue
        definitions = _definitions(module)
        if name and name not in definitions:
            waiting.append((f"{module}.{name}", ""))
        for own in ("", name) if name else definitions:
            for definition in definitions.get(own, ()):
                if isinstance(definition, tuple):
                    waiting.append(definition)
                    continue
                parts.add(f"{module} {ast.dump(definition)}")
                for node in ast.walk(definition):
                    waiting += (target for _, target in _imports(node))
                    if isinstance(node, ast.Name) and node.id in definitions:
                        waiting.append((module, node.id))
    return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()[:16]


@functools.cache
def _definitions(module: str) -> dict[str, list[ast.stmt | Reference]]:
    """What gives each name its value. Under the empty name are statements that bind none."""
    spec = importlib.util.find_spec(module)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"no module is called {module}", name=module)
    tree = _Undocumented().visit(ast.parse(Path(spec.origin).read_bytes()))
    found: dict[str, list[ast.stmt | Reference]] = defaultdict(list)
    for statement in tree.body:
        match statement:
            case ast.Import() | ast.ImportFrom():
                for name, target in _imports(statement):
                    found[name].append(target)
            case (
                ast.FunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.Assign(targets=[ast.Name(id=name)])
                | ast.AnnAssign(target=ast.Name(id=name))
            ):
                found[name].append(statement)
            case _:
                found[""].append(statement)
                for node in ast.walk(statement):
                    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                        found.setdefault(node.id, [])
    return dict(found)


def _imports(node: ast.AST) -> Iterator[tuple[str, Reference]]:
    for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
        if isinstance(node, ast.ImportFrom):
            yield alias.asname or alias.name, (node.module or "", alias.name)
        else:
            yield alias.asname or alias.name.partition(".")[0], (alias.name, "")


@functools.cache
def _version(library: str) -> str:
    if library in sys.stdlib_module_names:
        return ""
    try:
        return importlib.metadata.version({"sklearn": "scikit-learn"}.get(library, library))
    except importlib.metadata.PackageNotFoundError:
        return ""


class _Undocumented(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node
