"""Writes `results.md`, with its tables and figures, from the records in a directory."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mirage_jax import files
from mirage_jax.errors import InputError
from mirage_jax.experiments import records, report_tables
from mirage_jax.experiments.report_tables import Records, mean
from mirage_jax.grammar.text import parse_grammar
from mirage_jax.views import canvas, graphs, plots
from mirage_jax.views.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BYLINE = "`mirage reproduce` writes this page"


class _Section(NamedTuple):
    """A part of the page. It appears once a record of the group `needs` exists."""

    title: str
    needs: str
    text: str
    table: Callable[[Records], Table] | None = None
    figure: Callable[[Records], "Figure | None"] | None = None


def _learning_curves(found: Records) -> "Figure":
    runs = {f"base, seed {r['seed']}": r for r in report_tables.seeds_of(found)}
    runs |= {"paper": found["paper_preset"]} if "paper_preset" in found else {}
    curves = {name: record["results"]["training"]["curve"] for name, record in runs.items()}
    loss = {name: {point[0]: point[1] for point in curve} for name, curve in curves.items()}
    right = {name: {point[0]: 100 * point[2] for point in curve} for name, curve in curves.items()}
    return plots.plot_lines([("step", "training loss", loss), ("step", "exact steps, %", right)])


def _long_commands(found: Records) -> "Figure":
    results = found["long_commands"]["results"]
    depth, length = (
        {float(n): mean([x]) for n, x in results[key].items()} for key in ("by_depth", "by_length")
    )
    panels = [("depth, made-up languages", depth), ("words, SCAN", length)]
    return plots.plot_lines([(x, "exact match, %", {"": line}) for x, line in panels], log_x=[1])


def _sweep(name: str, label: str, log: bool) -> Callable[[Records], "Figure"]:
    def draw(found: Records) -> "Figure":
        line = {float(x): mean(trials) for x, trials in found[name]["results"].items()}
        return plots.plot_lines([(label, "exact match, %", {"": line})], log_x=[0] * log)

    return draw


def _figure_2(found: Records) -> "Figure | None":
    edges = found["pictures"]["results"]["transitions"]
    return graphs.draw_transitions({(tail, head): count for tail, head, count in edges})


def _figure_3(found: Records) -> "Figure | None":
    return graphs.draw_schemas(parse_grammar(found["pictures"]["results"]["grammar"]))


_SECTIONS = (
    _Section(
        "Table 1",
        "",
        "Mirage's n counts independently trained System 1 seeds. Full is all 20,910 commands, "
        "with the grammar induced from the same. The paper does not name its template split. The "
        "baselines are System 1's Transformer with full causal attention, trained on each split; "
        "the library is the text of the mined grammar. CSCG alone has 100 clones and is tested on "
        "up to 1,000 pairs.",
        report_tables.table_1,
    ),
    _Section(
        "Every seed", "mirage", "Each seed also seeds its extractors.", report_tables.every_seed
    ),
    _Section(
        "Steps on unseen grammars",
        "mirage",
        "Each input has a random grammar of its own. A step counts if every token is right. "
        "Training inputs have at most 64 tokens.",
        report_tables.steps,
    ),
    _Section(
        "Training",
        "mirage",
        "Held-out accuracy is on each run's own distribution. For a baseline, that is a few "
        "hundred training pairs that it never trains on. For the `paper` preset, it is two-deep "
        "inputs, of which some are a lone atom and need only a copy. Minutes are wall-clock, so "
        "they include any other load on the machine.",
        report_tables.training,
        _learning_curves,
    ),
    _Section(
        "Ablations",
        "ablations",
        "On all of SCAN. `no_priorities` puts all schemas on one level that groups to the left, so "
        "`a and b twice` repeats both; the paper does not say what takes the priorities' place, "
        "and its schemas differ from ours, so the figures need not agree. `one_step` can finish "
        "only commands that are one layer deep. `corrupt_schemas` leaves right the commands on "
        "which the errors cancel, such as `walk and walk`. The one-pass model reads the templates "
        "too, and must write the primitives in order. Its accuracy on its own random grammars is "
        "under Training, and shows how much of its failure is a lack of training.",
        report_tables.ablations,
    ),
    _Section(
        "Extractors on every split",
        "extractors",
        "n counts the extractor's seeds. `scan_ext` is solved with the grammar of the simple "
        "split. With one clone, the HMM adds nothing to the symbols.",
        report_tables.extractors,
    ),
    _Section(
        "Renamed and mirrored",
        "disguises",
        "Every word and action is replaced, or every command is reversed.",
        report_tables.disguises,
    ),
    _Section(
        "Made-up languages",
        "made_up",
        "n counts languages. `few_shot`: 14 study pairs, after Lake and Baroni (2023). `deep`: 4 "
        "to 8 prefix, infix and postfix schemas, 1,500 two-deep pairs, four-deep queries; "
        "each prefix and postfix wraps its output in an action of its own. "
        "In `deep_commuting`, prefixes and postfixes only repeat their argument, so no two-deep "
        "pair can show which goes first. "
        "`sampled`: System 1's own random grammars, with literal actions and primitives of "
        "several actions added, 3,000 pairs up to three deep, four-deep queries.",
        report_tables.made_up,
    ),
    _Section(
        "Length and depth",
        "long_commands",
        "Whole commands through the loop. The made-up grammars are given, not induced.",
        report_tables.long_commands,
        _long_commands,
    ),
    _Section(
        "Number of training pairs",
        "training_pairs",
        "The miner on random SCAN pairs, tested on all of SCAN.",
        report_tables.training_pairs,
        _sweep("training_pairs", "training pairs", log=True),
    ),
    _Section(
        "Label noise",
        "label_noise",
        "The miner on 2,000 SCAN pairs, of which a share has another pair's output.",
        report_tables.label_noise,
        _sweep("label_noise", "share of wrong outputs", log=False),
    ),
    _Section(
        "Asking for labels",
        "suggestions",
        "From 14 SCAN pairs with at most one modifier each, in which every word occurs, "
        "`--suggest=2` picks commands from all of SCAN, and their answers are added.",
        report_tables.suggestions,
    ),
    _Section(
        "Figure 2", "pictures", "The CSCG's transitions on the simple split.", None, _figure_2
    ),
    _Section("Figure 3", "pictures", "The schemas that the CSCG extractor finds.", None, _figure_3),
)


def _sections(found: Records) -> Iterator[tuple[_Section, str]]:
    """The sections that the records allow, each with the stem of its figure's file."""
    groups = {"", *(record["group"] for record in found.values())}
    return ((s, s.title.lower().replace(" ", "_")) for s in _SECTIONS if s.needs in groups)


def _conditions(found: Records) -> str:
    def listed(describe: Callable[[records.Record], str]) -> str:
        return "; ".join(sorted(set(map(describe, found.values()))))

    def machine(record: records.Record) -> str:
        return "{cpu}, {cores} core(s), JAX on {devices[0]}".format(**record["hardware"])

    return (
        f"- Budget: `{listed(lambda r: r['budget'])}`. CSCG alone trains on at most "
        f"{listed(lambda r: format(r['config']['effort']['hmm_pairs'], ','))} pairs; the networks' "
        "steps are under Training.\n"
        f"- SCAN files: {listed(lambda r: r['data'])}.\n"
        f"- Hardware: {listed(machine)}.\n"
        f"- JAX {listed(lambda r: r['versions']['jax'])}.\n"
    )


def texts(found: Records) -> dict[str, str]:
    """The page and its tables, by the path of each file."""
    written = {}
    page = [
        "# Results\n",
        f"{_BYLINE} from the run records in `records/`. Figures are "
        "exact match in percent, as mean ± SEM, and every answer in a Mirage row comes from the "
        "network. `tables/` has each table as Markdown, CSV and LaTeX.\n",
        _conditions(found),
    ]
    for section, stem in _sections(found):
        page += [f"## {section.title}\n", section.text + "\n"]
        if section.table:
            table = section.table(found)
            page.append(table.markdown())
            for ending, text in (
                ("md", table.markdown()),
                ("csv", table.csv()),
                ("tex", table.latex()),
            ):
                written[f"tables/{table.name}.{ending}"] = text
        if section.figure:
            page.append(f"![{section.title}](figures/{stem}.png)\n")
    return {"results.md": "\n".join(page), **written}


def check_vacant(directory: Path) -> None:
    """Raises if a first report in `directory` would replace someone else's files."""
    ours = any((directory / "records").glob("*.json"))
    page = directory / "results.md"
    if ours and (not page.exists() or _BYLINE in page.read_text("utf-8", "replace")):
        return
    for path in (page, directory / "tables", directory / "figures"):
        if path.is_file() or any(path.glob("*")):
            raise InputError(
                f"{path}: mirage reproduce did not write this, and will not overwrite it; "
                "move it, or use another work directory"
            )


def write(directory: Path) -> Path:
    """Writes the report beside the records, and returns the page's path."""
    if not (found := records.read(directory)):
        raise InputError(f"{directory}: there are no records to report on")
    for folder in ("tables", "figures"):
        (directory / folder).mkdir(exist_ok=True)
    for name, text in texts(found).items():
        files.write_atomically(directory / name, text)
    for section, stem in _sections(found):
        if section.figure and (figure := section.figure(found)):
            canvas.save(figure, directory / f"figures/{stem}.png")
    return directory / "results.md"
