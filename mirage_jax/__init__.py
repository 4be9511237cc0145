"""Mirage: induce a grammar from examples, and run it with one meta-trained Transformer.

    import mirage_jax as mirage

    grammar = mirage.induce(mirage.read_pairs("train.tsv"))
    [solution] = mirage.load().solve(grammar, ["jump around right twice"])

`__init__.pyi` lists the public names. Each is imported on first use, so that a program which only
reads or learns grammars does not start JAX.
"""

import lazy_loader

__version__ = "0.4.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
