UNNEEDED = ("flax", "optax", "orbax", "mirage_jax.system2.miner", "mirage_jax.views")


def test_solving_with_a_warm_cache_imports_no_trainer_and_no_extractor(
    cli, root, tmp_path, monkeypatch
):
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    arguments = ("solve", f"--grammar={root}/tests/grammars/scan.grammar", "jump twice")
    cli(*arguments)
    assert list(tmp_path.glob("mirage_jax/traced-*"))
    out, err = cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = [line.rpartition("|")[2].strip() for line in err.splitlines()]
    assert (out, "jax" in imported) == ("I_JUMP I_JUMP\n", True)
    assert [name for name in imported if name.startswith(UNNEEDED)] == []
