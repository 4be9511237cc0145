"""Writes `results.md`, with its tables and figures, from the records in a directory."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mirage_jax import files
from mirage_jax.errors import InputError
from mirage_jax.experiments import records, report_tables
from mirage_jax.experiments.budgets import FEW_PCFG_PAIRS
from mirage_jax.experiments.report_tables import Records, mean
from mirage_jax.grammar.text import parse_grammar
from mirage_jax.views import canvas, graphs, plots
from mirage_jax.views.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WITHOUT_SYSTEM_1 = {"baselines", "cscg_alone", "one_pass", "pattern_languages", "pictures"}
_BYLINE = "`mirage reproduce` writes this page"


class _Section(NamedTuple):
    """A part of the page. It appears once a record of a group in `needs` exists."""

    title: str
    needs: str  # Names of groups, with spaces between them. With none, it always appears.
    text: str
    table: Callable[[Records], Table] | None = None
    figure: Callable[[Records], "Figure | None"] | None = None


def _learning_curves(found: Records) -> "Figure":
    def metrics(curve: list[list[float]]) -> list[dict[str, float]]:
        return [dict(zip(("step", "loss", "accuracy"), point, strict=True)) for point in curve]

    seeds = {
        preset: [metrics(record["results"]["training"]["curve"]) for record in runs]
        for group, preset in report_tables.NETWORKS.items()
        if (runs := report_tables.seeds_of(found, group))
    }
    return plots.plot_training(seeds)


def _long_commands(found: Records) -> "Figure":
    results = found["long_commands"]["results"]
    depth, length = (
        {float(n): mean([x]) for n, x in results[key].items()} for key in ("by_depth", "by_length")
    )
    panels = [("depth, made-up languages", depth), ("words, SCAN", length)]
    return plots.plot_lines([(x, "exact match, %", {"": line}) for x, line in panels], log_x=[1])


def _sweep(name: str, label: str, log: bool) -> Callable[[Records], "Figure"]:
    def draw(found: Records) -> "Figure":
        results = found[name]["results"]
        line = {float(x): [mean([trial]) for trial in trials] for x, trials in results.items()}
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
        'The row "as the paper describes it" is the `paper` network with the greedy miner of the '
        'paper. "Our variant" is `base` with our default miner, unless the row names another '
        "extractor; [Architecture](../docs/architecture.md#system-1) says how the networks "
        "differ. n "
        "counts independently trained networks. Full is all 20,910 commands, with the grammar "
        "induced from the same. The paper does not name its template split, so we show two, and "
        "its figure stands under the first. No training command of `around right` has that phrase, "
        "so that split defeats a miner that makes a schema of it. The baselines are System 1's "
        "Transformer with full causal attention, trained on each split; the library is the text of "
        "the mined grammar. "
        "CSCG alone has 100 clones and is tested on up to 1,000 pairs.",
        report_tables.table_1,
    ),
    _Section(
        "Every seed",
        "paper mirage",
        "Each seed also seeds its extractors. SCAN is a small test of System 1: the network never "
        "sees which primitive a word is, so all steps of the 20,910 commands come to only a few "
        "hundred distinct inputs. The last column counts them. The two sections that follow are "
        "the harder tests.",
        report_tables.every_seed,
    ),
    _Section(
        "The paper network on unseen grammars",
        "paper",
        "The first row is the network's own task, on new grammars; a step counts if every token is "
        "right. The other rows are whole commands through the loop, under made-up grammars without "
        "ties. They include what the paper's inputs never show, such as a schema nested in itself. "
        "Two-deep inputs teach the network to name every modifier but the loosest, and "
        "algorithm 1 applies the leftmost first. Beyond two deep, that is right only if no "
        "named schema must give an atom up to a tighter one on its right. SCAN's commands are of "
        "that kind, and many others are not.",
        report_tables.paper_steps,
    ),
    _Section(
        "Steps on unseen grammars",
        "mirage",
        "This is `base`, on random grammars with every kind of pattern and up to 16 keywords. The "
        "inputs are the states through which well-formed commands of 1 to 128 tokens pass. A step "
        "counts if every token is right. Training inputs come from another generator, and have at "
        "most 64 tokens.",
        report_tables.steps,
    ),
    _Section(
        "From paper to base",
        "ladder",
        "Each rung keeps the changes above it, except the random initial weights and the loop. "
        "The looped network applies one block four times, and has 56k parameters. Every rung has "
        "one seed, width 64, 4 layers and a short run, so none is fully trained. "
        "Accuracy is exact steps on unseen grammars, drawn as that rung's training data is: "
        'from "inputs of any depth" on, the task is harder, and the run twice as long. '
        "The time to 99% is the first "
        "report, one every 100 steps, at which the run's held-out accuracy reaches it. Times "
        "include any compilation. "
        "SCAN is all of its commands, under the miner's grammar. Our "
        "structured initial weights already attend to the right positions and put the priorities "
        "in order, so the two rows with random weights show how much is built in. "
        "The structured weights depend on how a slot is laid out, so they change with that rung.",
        report_tables.ladder,
    ),
    _Section(
        "Training",
        "paper mirage",
        "Held-out accuracy is on each run's own distribution. For a baseline, that is a few "
        "hundred training pairs that it never trains on. Minutes are CPU time on one core, "
        "compilation included, or time on the clock where a record holds only that.",
        report_tables.training,
        _learning_curves,
    ),
    _Section(
        "Ablations",
        "ablations paper_ablations",
        "On all of SCAN, with the first seed of each network. The paper removes the priorities and "
        "reports 71.9%, but does not say how. We try both readings, and tuned neither: a `paper` "
        "network that is trained without priority tokens, and `blank_priorities`, which hides them "
        "from a network that was trained with them. Our grammar differs from the paper's too. It "
        "has a join and an infix `around`, which compete for atoms, where the paper has postfixes "
        "such as `around left`, whose order follows from their positions alone. `no_priorities` "
        "keeps the tokens, but puts all schemas on one level that groups to the left.\n\n"
        "`one_step` can finish only what a single step names. `corrupt_schemas` leaves right the "
        "commands on which the errors cancel, such as `walk and walk`. The one-pass model has the "
        "slots of `base`, reads the templates too, and must write the primitives in order. Its "
        "accuracy on its own random grammars is under Training, and shows how much of its failure "
        "is a lack of training.",
        report_tables.ablations,
    ),
    _Section(
        "Extractors on every split",
        "extractors",
        "n counts the extractor's seeds. `scan_ext` is solved with the grammar of the simple "
        "split. No word here has two roles, so "
        "[the clones add nothing](../docs/cscg.md#what-the-clones-do).",
        report_tables.extractors,
    ),
    _Section(
        "PCFG SET",
        "pcfg_set",
        "The benchmark of Hupkes, Dankers, Mul and Bruni (2020). We train on its development "
        "pairs, filtered for each test set as the official training set is. Their Transformer (a "
        "mean of three runs) trained on the official sets, of about 82,000 pairs. The "
        "Neural-Symbolic Recursive Machine (Li et al.) reports 100. n counts the miner's seeds, "
        "and seconds are the CPU time of one induction. The column for few pairs draws "
        f"{FEW_PCFG_PAIRS} of them for each seed, and is scored by the symbolic stepper.",
        report_tables.pcfg_set,
    ),
    _Section(
        "Small tasks",
        "tasks",
        "Tasks written as users write them, each with a training and a test file. n counts the "
        "miner's seeds, and seconds are the CPU time of one induction. Symbolic is the stepper's "
        "accuracy on the test file, also where `induce` would refuse the grammar. The last four "
        "columns are the [verdict](../docs/your-data.md#the-verdict), which sees only the "
        "training file: "
        "its estimate, the best constant answer on the same pairs, and how often it refuses or "
        "warns.",
        report_tables.tasks,
    ),
    _Section(
        "Random pattern languages",
        "pattern_languages",
        "Made-up languages of 4 to 12 keywords, with 400 pairs to learn from and longer commands "
        "to answer. They have phrases, brackets, second roles and slices. By chance they also copy "
        "names, have punctuation or capitals, or show no primitive alone. Their seeds were not "
        "used to develop the miner. n "
        "counts languages. Accuracy is the symbolic stepper's, and seconds are the CPU time of one "
        "induction.",
        report_tables.pattern_languages,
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
        "Figure 2",
        "pictures",
        "The transitions of CSCG alone, with 100 clones a symbol, on the simple split. All that "
        "it knows of a command must pass through one clone of `SEP`.",
        figure=_figure_2,
    ),
    _Section("Figure 3", "pictures", "The schemas that the CSCG extractor finds.", None, _figure_3),
)


def _sections(found: Records) -> Iterator[tuple[_Section, str]]:
    """The sections that the records allow, each with the stem of its figure's file."""
    groups = {record["group"] for record in found.values()}
    allowed = (s for s in _SECTIONS if not s.needs or groups.intersection(s.needs.split()))
    return ((section, section.title.lower().replace(" ", "_")) for section in allowed)


def _earlier_versions(found: Records) -> str:
    """Names the groups that went through the `base` of an earlier version, if there are any."""
    newest = max(record["versions"]["mirage_jax"] for record in found.values())
    earlier = [r for r in found.values() if r["versions"]["mirage_jax"] != newest]
    if not (groups := sorted({r["group"] for r in earlier} - _WITHOUT_SYSTEM_1)):
        return ""
    return (
        f"- These groups of runs used the extractors and the `base` network of a version before "
        f"{newest}: "
        f"{', '.join(groups)}.\n"
    )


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
        f"{_earlier_versions(found)}"
    )


def texts(found: Records) -> dict[str, str]:
    """The page and its tables, by the path of each file."""
    written = {}
    page = [
        "# Results\n",
        f"{_BYLINE} from the run records in `records/`. Figures are "
        "exact match in percent, as mean ± SEM, and every answer in a Mirage row comes from the "
        "network, unless it is called symbolic. `mirage reproduce` also writes to `tables/` "
        "each table as Markdown, CSV and LaTeX.\n",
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
