import subprocess
import sys

import mirage_jax as mirage

FIRST_USE = """
import sys
import mirage_jax as mirage

later = ("jax", "numpy", *(f"mirage_jax.{x}" for x in ("data", "system1", "system2", "views")))
print([name for name in later if name in sys.modules])
print("<table" in mirage.parse_grammar("a -> A")._repr_html_())
print("why not" in str(mirage.Solution("a", None, error="why not")))
"""


def test_every_public_name_exists():
    assert all(getattr(mirage, name) is not None for name in mirage.__all__)
    assert set(mirage.__all__) <= set(dir(mirage))


def test_the_package_loads_its_parts_and_its_displays_on_first_use(cli):
    output = subprocess.check_output([sys.executable, "-c", FIRST_USE], env=cli.env, text=True)
    assert output.splitlines() == ["[]", "True", "True"]
