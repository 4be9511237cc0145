import re

import mirage_jax as mirage


def test_the_reference_has_every_public_name(root):
    page = (root / "docs/reference.md").read_text("utf-8")
    quoted = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", page))))
    assert set(mirage.__all__) - quoted == set()
