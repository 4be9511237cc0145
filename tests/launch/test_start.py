UNNEEDED = ("optax", "tensorboard", "mirage_jax.system2.miner", "mirage_jax.views")


def test_solving_caches_its_program_and_imports_no_trainer_and_no_extractor(
    cli, root, tmp_path, monkeypatch
):
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    env = {"XDG_CACHE_HOME": str(tmp_path), "PYTHONPROFILEIMPORTTIME": "1"}
    out, err = cli("solve", f"--grammar={root}/tests/grammars/scan.grammar", "jump twice", env=env)
    imported = [line.rpartition("|")[2].strip() for line in err.splitlines()]
    assert (out, "jax" in imported) == ("I_JUMP I_JUMP\n", True)
    assert [name for name in imported if name.startswith(UNNEEDED)] == []
    assert list(tmp_path.glob("mirage_jax/*draft*"))
