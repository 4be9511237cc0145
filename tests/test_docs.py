"""The notebook and the manual's examples run, and print what the pages say.

With MIRAGE_RENEW=1, a page is given what its examples print and draw, in place of the comparison.
"""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "BUILD.md", *sorted(ROOT.glob("docs/*.md"))]
# `sh` blocks run. `console` blocks install or take minutes, and do not.
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.S | re.M)
DECIMAL = re.compile(r"(-?\d+\.\d+)")


def comparable(text):
    """The words and the decimals of an output. Another processor may round the latter otherwise."""
    pieces = DECIMAL.split(re.sub(r"for this step: [01]\.\d+", "for this step", text).strip())
    return pieces[::2], [float(x) for x in pieces[1::2]]


def run_examples(text, cli, capfd):
    """Yields each block with what it prints. Python that imports nothing continues the last."""
    command, names = f'mirage() {{ "{sys.executable}" -m launch.cli "$@"; }}\n', {}
    for block in BLOCK.finditer(text):
        language, code, _ = block.groups()
        if language == "sh":
            # Into a file, as `capfd` has, `mirage induce` would print a grammar's evidence too.
            sys.stdout.write(
                subprocess.check_output(["bash", "-ec", command + code], env=cli.env, text=True)
            )
        else:
            Path("example.py").write_text(code, "utf-8")
            names = runpy.run_path("example.py", {} if "import " in code else names, "__main__")
        yield block, capfd.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_of_a_page_run(page, cli, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    outputs = [x for x in run_examples(text, cli, capfd) if x[0][3] is not None]
    if os.environ.get("MIRAGE_RENEW"):
        for block, printed in reversed(outputs):
            text = text[: block.start(3)] + printed + text[block.end(3) :]
        page.write_text(text, "utf-8")
        for picture in map(Path, re.findall(r"!\[.*\]\((.*)\)", text)):
            if Path(picture.name).exists():
                shutil.copy(picture.name, page.parent / picture)
        return
    for block, printed in outputs:
        (words, numbers), (shown_words, shown_numbers) = map(comparable, (printed, block[3]))
        assert words == shown_words
        assert numbers == pytest.approx(shown_numbers, abs=0.021, rel=0.01)


def test_the_studys_figures_bear_out_what_its_page_concludes():
    """After other weights have renewed the figures, this says whether the prose still holds."""
    text = (ROOT / "docs/inside.md").read_text("utf-8")
    lines = re.findall(r"^([a-z' ]+): (-?\d\.\d.*)$", text, re.M)
    found = {name: [float(x) for x in values.split()] for name, values in lines}
    assert min(found["intact"] + found["without all other heads"]) > 0.95
    assert max(found["without the lookup"] + found["without the comparison"]) < 0.75
    assert found["on the length split without the lookup"][0] < 0.5
    assert "a + a [*] a EOS\na [+] a * a EOS\n" in text
    usual, drawn = found["the loop's tokens"], found["random tokens"]
    assert usual[0] > 0.75 and drawn[0] < 0.6 and drawn[-1] > 0.9


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.S | re.M)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings}


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "checkpoints/README.md", ROOT / "results/results.md"],
    ids=lambda p: p.name,
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.slow
def test_the_notebook_runs(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    # This is the one test that solves and trains with the compiler as users have it.
    for name in ("JAX_COMPILATION_CACHE_DIR", "JAX_DISABLE_MOST_OPTIMIZATIONS", "XLA_FLAGS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(ROOT / "notebooks/demo.ipynb", as_version=4)
    # This cell only shows how training works, which a few steps of one layer show too.
    [training] = (cell for cell in notebook.cells if "mirage.train(" in cell.source)
    short = '"tiny", layers=1, steps=10, microbatch=0)'
    training.source = training.source.replace('"tiny")', short)
    assert short in training.source
    nbclient.NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert "correct=7706, total=7706" in str(outputs)
    assert "output: I_JUMP I_WALK I_WALK" in str(outputs)
    assert "output: I_JUMP I_WALK I_JUMP I_WALK" in str(outputs)
    assert "365 24 7 + *" in str(outputs)
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 5
    assert "JUMP JUMP JUMP JUMP JUMP JUMP" in str(outputs)
    in_doubt, settled = (str(cell.outputs) for cell in notebook.cells if "answer(" in cell.source)
    assert "could also be" in in_doubt and "The pairs decide this answer" in in_doubt
    assert "REST DRUM DRUM REST" in settled and "The pairs decide this answer" in settled
    assert re.search(r"miner +\| +30 \| +100.00", str(outputs))
