import jax
import pytest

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


def test_a_platform_that_is_not_there_gets_a_plain_error(cli, root):
    grammar = f"--grammar={root}/tests/grammars/scan.grammar"
    _, err = cli("solve", grammar, "jump", env={"JAX_PLATFORMS": "gpu"}, status=1)
    assert "JAX_PLATFORMS is 'gpu', but JAX finds no such device" in err


@pytest.mark.parametrize(
    "command",
    [
        "induce --train=pairs --extractor=cscg",
        "induce --train=pairs --transitions=graph.dot",
        "evaluate --train=pairs --test=pairs",
        "train --workdir=run",
        "benchmark",
    ],
)
def test_every_command_that_needs_jax_says_if_it_cannot_start(run, tmp_path, monkeypatch, command):
    def no_devices():
        raise RuntimeError("no backend")

    (tmp_path / "pairs").write_text("a\tA\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jax, "devices", no_devices)
    assert "JAX finds no such device" in run(*command.split(), status=1)[1]
