"""The packages form layers, and no module is part of an import circle."""

import ast
import graphlib
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "mirage_jax"

PLUMBING = {"errors", "limits", "arguments", "files"}
MAY_IMPORT = {
    "errors": set(),
    "limits": set(),
    "arguments": {"errors"},
    "files": {"errors", "limits", "arguments"},
    "grammar": PLUMBING,
    "data": PLUMBING | {"grammar"},
    "languages": PLUMBING | {"grammar", "data"},
    "system1": PLUMBING,
    "system2": PLUMBING | {"grammar", "data"},
    "inference": PLUMBING | {"grammar", "data", "system1", "system2"},
    "probing": PLUMBING | {"grammar", "system1", "inference"},
    "model": PLUMBING | {"grammar", "system1", "inference", "probing"},
    "views": PLUMBING | {"grammar", "data", "system2", "inference", "probing"},
}
MAY_IMPORT["sweeps"] = set(MAY_IMPORT) | {"top level"}
MAY_IMPORT["top level"] = set(MAY_IMPORT)
MAY_IMPORT["experiments"] = set(MAY_IMPORT)
WITHOUT_JAX = PLUMBING | {"grammar", "data", "languages"}

MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


class WithoutDisplays(ast.NodeTransformer):
    """A class may ask the views to show it. It imports them only then, so no circle arises."""

    def visit_FunctionDef(self, node):
        return None if node.name in ("__str__", "_repr_html_") else node


def imports(path):
    """Every module that a file imports, also inside a function or only for type checking."""
    for node in ast.walk(WithoutDisplays().visit(ast.parse(path.read_text("utf-8")))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


IMPORTS = {name: set(imports(path)) for name, path in MODULES.items()}


def layer(module):
    return [*module.split("."), "top level"][1]


def test_a_package_imports_only_the_layers_below_it():
    upward = [
        (module, other)
        for module, others in IMPORTS.items()
        for other in others & MODULES.keys()
        if layer(other) not in {layer(module), *MAY_IMPORT[layer(module)]}
    ]
    assert upward == []


def test_grammars_and_data_do_not_use_jax():
    used = {x.split(".")[0] for m, xs in IMPORTS.items() if layer(m) in WITHOUT_JAX for x in xs}
    assert used.isdisjoint({"jax", "flax", "optax", "orbax", "chex"})


def test_there_is_no_import_circle():
    graphlib.TopologicalSorter(IMPORTS).prepare()
