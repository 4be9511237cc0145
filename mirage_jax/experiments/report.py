"""Writes `results.md`, with its tables and figures, from the records in a directory."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mirage_jax import files
from mirage_jax.errors import InputError
from mirage_jax.experiments import lessons, records, report_tables, sweep_runs, sweep_tables
from mirage_jax.experiments.report_tables import Records, mean
from mirage_jax.grammar.text import parse_grammar
from mirage_jax.views import canvas, graphs, plots
from mirage_jax.views.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
    panels = [("depth of a made-up command", depth), ("most words in a SCAN command", length)]
    return plots.plot_lines([(x, "exact match, %", {"": line}) for x, line in panels], log_x=[1])


def _summary(name: str, title: str = "Task", *keys: str) -> Callable[[Records], Table]:
    return lambda found: sweep_tables.summary(found, name, title, keys or ("task",))


def _cogs(found: Records) -> Table:
    header, *rows = sweep_tables.beside_published(found, "cogs").rows
    if control := found.get("cogs_untrained"):
        figure = report_tables.count(control["results"]["untrained"])
        rows.append(["cogs, untrained weights", "", figure, *[""] * (len(header) - 3)])
    return Table("cogs", [header, *rows])


def _figure_2(found: Records) -> "Figure | None":
    edges = found["pictures"]["results"]["transitions"]
    return graphs.draw_transitions({(tail, head): count for tail, head, count in edges})


def _figure_3(found: Records) -> "Figure | None":
    return graphs.draw_schemas(parse_grammar(found["pictures"]["results"]["grammar"]))


_SECTIONS = (
    _Section(
        "Table 1",
        "",
        'The row "as the paper describes it" is the `paper` network with `greedy`, our reading '
        'of the paper\'s rule miner. "Our variant" is the `base` network with our miner, unless '
        "the row names another extractor. Only `paper` starts from hand-structured weights. "
        "[Architecture](../docs/architecture.md#system-1) says how the two "
        "networks differ, and [a later section](#from-plain-random-weights) has the paper's "
        "network without those weights. n counts independently trained networks.\n\n"
        "Full is all 20,910 commands, with a grammar that is induced from those same commands. "
        "The paper does not name its template split, so we show two, and put its score under the "
        "first. No training command of the `around right` split has that phrase, so a miner that "
        "treats the phrase as one modifier cannot learn it.\n\n"
        'The control "naming every keyword" shows how much the network does. A stand-in takes its '
        "place and names every keyword at every step, so the loop applies whatever it can from "
        "the left. It has the miner's grammar of seed 0, here and under [PCFG SET](#pcfg-set) and "
        "[COGS](#cogs).\n\n"
        "The Transformer baselines are System 1's architecture with full causal attention, "
        "trained on each split to write the actions directly. The schema library is the text of "
        'the mined grammar, given as a prompt. "CSCG alone" is the model of the paper\'s appendix '
        "C, with 100 clones a symbol, and is tested on up to 1,000 pairs. It keeps only the "
        "likeliest clone as it writes, or else carries the distribution over all clones.",
        report_tables.table_1,
    ),
    _Section(
        "Every seed",
        "paper mirage",
        "These are the runs behind the Mirage rows of table 1. A network's seed also seeds its "
        "extractors. SCAN is a small test of System 1: the network never sees which primitive a "
        "word is, so all steps of the 20,910 commands come to only a few hundred distinct "
        "inputs. The last column counts them, under the miner's grammar. The sections on "
        "unseen grammars are harder tests.",
        report_tables.every_seed,
    ),
    _Section(
        "The paper network on unseen grammars",
        "paper",
        "The first row is the task that `paper` was trained on, under new grammars. A step "
        "counts as right if every token is right. The other rows are whole commands, solved step "
        "by step under made-up grammars without ties. They include what the paper's training "
        "inputs never show, such as a schema nested in itself.\n\n"
        "Two-deep inputs teach the network to name every modifier but the one of lowest "
        "priority, and algorithm 1 then applies the named schemas from the left. In a deeper "
        "command, that goes wrong wherever a named schema should have left its argument to a "
        "schema of higher priority on its right. This never happens in SCAN, but it does in many "
        "other languages.",
        report_tables.paper_steps,
    ),
    _Section(
        "From plain random weights",
        "paper_deep two_deep",
        "These runs have the paper's network, plain random initial weights and 64 grammars in a "
        "batch. `paper_deep` trains on inputs of any depth, which departs from the paper, and the "
        "others on the paper's two-deep inputs. All keep our learned bias for each offset. "
        "[Departures](../docs/departures.md#paper-from-plain-random-weights) has the "
        "recipes, and what follows from the scores. Only the budget `paper` trains these networks."
        "\n\nAll networks get the same grammars, which `greedy` and the miner find with one seed. "
        "`greedy`'s grammar cannot read `around right`, as in table 1.",
        report_tables.random_start_scan,
    ),
    _Section(
        "From plain random weights, on unseen grammars",
        "paper_deep two_deep",
        'These are the same networks. "Its own task" is single steps, drawn like the training '
        "data of that network. The other columns are whole commands by their depth, under made-up "
        "grammars in which no two schemas share a priority.",
        report_tables.random_start_depths,
    ),
    _Section(
        "Steps on unseen grammars",
        "mirage",
        "This is `base`, on random grammars with every kind of pattern and up to 16 keywords. "
        "The inputs are the states through which well-formed commands of 1 to 128 tokens pass. A "
        "step counts as right if every token is right. The same steps are grouped first by the "
        "length of the input, and then by the number of keywords in the grammar. The training "
        "inputs come from another generator, and have at most 64 tokens. Seed 0 is the network "
        "that ships.",
        report_tables.steps,
    ),
    _Section(
        "From paper to base",
        "ladder",
        "This ladder leads from the recipe of `paper` to that of `base`. Each row, or *rung*, "
        "that starts with + adds one change to those above it. Every rung has one seed, width "
        "64, 4 layers and a short run, so none is fully trained.\n\n"
        "Accuracy is the share of right steps on unseen grammars, with inputs drawn like that "
        'rung\'s training data. From "inputs of any depth" on, the task is therefore harder, and '
        "the run is twice as long. The time to 99% is that of the first evaluation at which the "
        "held-out accuracy reaches 99%, with one evaluation every 100 training steps. Times "
        "include compilation. The last column is the score on all of SCAN, under the miner's "
        "grammar.\n\n"
        "No later rung keeps the random initial weights, though the far longer run of `base` "
        "starts from them. They show how much time our *structured* initial weights save in a "
        "short run with small batches. Those weights already attend to the right positions and "
        "put the priorities in order. They depend on the layout of the grammar, so "
        "they change with it. The looped network applies one block four times, and has 56k "
        "parameters.",
        report_tables.ladder,
    ),
    _Section(
        "Training",
        "paper mirage",
        "A run's name ends in its seed, if there are several. `mirage` is the `base` network, "
        "`plain` and `library` are the two Transformer baselines, and `one_pass` and "
        "`without_priorities` belong to the [ablations](#ablations). Held-out accuracy is "
        "measured on each run's own distribution, so the two curves in the plot are of different "
        "tasks. A baseline holds out a few hundred of its training pairs. Minutes are CPU time "
        "on one core, compilation included, or time on the clock where a record holds only that.",
        report_tables.training,
        _learning_curves,
    ),
    _Section(
        "Ablations",
        "ablations paper_ablations",
        "These are scores on all of SCAN, under the miner's grammar, with the shipped `paper` and "
        "`base`. `mirage evaluate --ablation` takes the four names that have an underscore.\n\n"
        "**Priorities.** The paper removes them and reports 71.9%, but does not say how it "
        "removes them. We try two readings, and tuned neither: a `paper` network that is trained "
        "without priority tokens, and `blank_priorities`, which hides those tokens from a "
        "network that was trained with them. `no_priorities` keeps the tokens, but gives all "
        "schemas one priority, with ties grouping to the left. The next row puts the schemas in "
        "n random orders. Our grammar also differs from the paper's. It has a join and an infix "
        "`around`, which compete for atoms, where the paper has postfixes such as `around left`, "
        "whose order follows from their positions alone.\n\n"
        "**The loop.** `one_step` stops after the first step, so it solves only the commands "
        "that need no second one. The one-pass model is trained on random grammars to read a "
        "grammar, templates included, and to write all of a command's primitives in the order of "
        "their actions. Its accuracy on its own random grammars is under [Training](#training), "
        "and shows how much of its failure comes from too little training.\n\n"
        "**Wrong schemas.** `corrupt_schemas` swaps the two arguments in every template, or "
        "repeats a lone argument once more. A few commands stay right, such as `walk and walk`. "
        "The last rows corrupt one schema each.",
        report_tables.ablations,
    ),
    _Section(
        "The miner on every split",
        "extractors",
        "n counts the miner's seeds. In its sweeps, neither the seeds of the searches nor those of "
        "the made-up languages were used to develop it. A grammar that `induce` would refuse is "
        "scored all the same, and a table has columns for refusals and warnings if there were any. "
        "`scan_ext` has only test commands, which are solved with the grammar of the simple split. "
        "[BUILD.md](../BUILD.md#test-data) gives the source of each data set.",
        _summary("extractors", "Split"),
    ),
    _Section(
        "PCFG SET",
        "pcfg_set",
        "This is the benchmark of Hupkes, Dankers, Mul and Bruni (2020). The miner learns from "
        "its development pairs, which we filter for each test set in the same way as the "
        "official training set is filtered, or from a random 500 of those. The published figure is "
        "their Transformer's mean of three runs, on the official sets of about 82,000 pairs. The "
        "Neural-Symbolic Recursive Machine (Li et al.) reports 100.",
        functools.partial(sweep_tables.beside_published, name="pcfg_set"),
    ),
    _Section(
        "COGS",
        "cogs",
        "This is the benchmark of Kim and Linzen (2020), with the variable-free logical forms of "
        "Qiu et al. (2022). `cogs` is its generalization set, and the published figure is their T5 "
        "with CSL, whose grammar starts from seed rules. That is not the best figure on COGS: on "
        "the original forms, CPG has 100, given a grammar of the input (Klinger et al., 2023), and "
        "LeAR 97.7 (Liu et al., 2021). Wu, Manning and Potts (2023) advise against the "
        "variable-free forms, which lose distinctions of meaning, so our scores and those two are "
        "not of the same task.\n\n"
        "With fewer pairs, each seed draws its own. *Renamed* replaces every word and action with "
        "a made-up one. The last row is a network with untrained weights, on a sample.",
        _cogs,
    ),
    _Section(
        "COGS by category",
        "cogs",
        "This is the generalization set, after all training pairs.",
        functools.partial(sweep_tables.categories, name="cogs", task="cogs"),
    ),
    _Section(
        "SLOG",
        "slog",
        "This is the test set of Li, Donatelli, Koller, Linzen, Yao and Kim (2023), with "
        "variable-free forms. It is drawn like the training set, and was in view while the miner "
        "was developed. The benchmark's point is its generalization set, which its authors keep "
        "zipped, and which we have not scored. Several of its categories need a gap in a place "
        "that no training pair shows, which [the miner cannot learn]"
        "(../docs/extractors.md#what-it-cannot-learn).",
        _summary("slog", "Test set"),
    ),
    _Section(
        "Small tasks",
        "tasks",
        "These tasks imitate a user's own data. Model-written generators made a training file "
        "and a test file for each. They and those of the next two tables were in view while the "
        "miner was developed. The warnings and refusals are the "
        "[verdict's](../docs/verdict.md#the-verdict), which sees only the training file.",
        _summary("tasks"),
    ),
    _Section(
        "Harder tasks",
        "harder_tasks",
        "Most of these need word classes, computed values or glue. `inflection` builds its "
        "outputs letter by letter, which Mirage does not learn. `dates` is learned only for the "
        "years of its training pairs, and its test has others.",
        _summary("harder_tasks"),
    ),
    _Section(
        "Tasks that people bring",
        "user_tasks",
        "These need agreement, back-references, passives, long prompts or glued outputs. Four are "
        "out of reach. `role_forms` and `bracketed_fronting` need rules that the format lacks. The "
        "wording of `unmarked_scope` does not decide its outputs, and the training pairs of "
        "`word_order` do not decide its test.",
        _summary("user_tasks"),
    ),
    _Section(
        "Generated languages",
        "generated",
        "n counts the languages, whose test commands are longer than their training commands.\n\n"
        "Those with *patterns* have 4 to 12 keywords and 400 training pairs, with phrases, "
        "brackets, words in two roles, and slices. Some also copy names to the output, have "
        "punctuation or capitals, or never show a primitive alone. Those with *classes* have 30 to "
        "80 content words and 1,500 pairs, and those with *values* compute, from up to 1,000 "
        "pairs. *ListOps* has ten digits, four operators and long lists, after Nangia and Bowman. "
        "The *booleans* have only 200 pairs.",
        _summary("generated", "Family"),
    ),
    _Section(
        "Made-up languages",
        "made_up",
        "These have modifiers alone, and n counts the languages.\n\n"
        "`few_shot` has 14 training pairs, after Lake and Baroni (2023).\n\n"
        "`deep` has 4 to 8 prefix, infix and postfix schemas, 1,500 two-deep training pairs, and "
        "four-deep test commands. Each prefix and postfix wraps its output in an action of its "
        "own.\n\n"
        "`deep_commuting` is the same, but its prefixes and postfixes only repeat their "
        "argument, so no two-deep pair can show which of them goes first.\n\n"
        "`sampled` takes System 1's own random grammars, and adds literal actions and primitives "
        "of several actions. It has 3,000 training pairs up to three deep, and four-deep test "
        "commands.",
        _summary("made_up", "Family"),
    ),
    _Section(
        "Renamed and mirrored",
        "disguises",
        "An extractor should not depend on a task's words, or on their direction. *Renamed* "
        "replaces every word and action with a made-up one, and *mirrored* reverses the words of "
        "every command.",
        _summary("disguises", "Split"),
    ),
    _Section(
        "The CSCG extractor",
        "cscg",
        "This is the paper's other extractor, on the splits, disguises and made-up languages "
        "above. No word in these data sets has two roles, so [the clones add nothing]"
        "(../docs/cscg.md#what-the-clones-do).",
        _summary("cscg", "Task", "task", "system"),
    ),
    _Section(
        "Doubts",
        "extractors cut_short",
        "An answer is [in doubt](../docs/verdict.md#doubts) if the training pairs do not decide "
        "it. The last column says how often an answer without a doubt is wrong all the same. Each "
        "row counts the symbolic answers to up to 1,000 test commands, under every grammar of a "
        "sweep on this page, refused or not. The rows `cut_short` learn from only 15 or 40 pairs "
        "of each task, so that the miner errs, and there the doubts let more wrong answers "
        "pass. That share varies widely with the seeds, since one wrong grammar can give hundreds. "
        "Wrong labels put most answers in doubt, since every rule then misses pairs.\n\n"
        "The plot has the same answers, in tenths of their probability. A point below the diagonal "
        "is too confident. Probabilities weigh only rivals that are close to the grammar, so they "
        "cannot see that it is wrong as a whole, and the doubts of thin evidence must say that.",
        sweep_tables.doubts,
        sweep_tables.calibration,
    ),
    _Section(
        "Lessons",
        "lessons",
        f"Both learners first get every SCAN command of the words `{lessons.FIRST_WORDS}`. Each "
        f"lesson then has {lessons.PAIRS_PER_WORD} random commands of up to five words for each "
        "new word, and nothing else. Mirage [revises its grammar](../docs/revising.md). The "
        f"[Transformer baseline](../docs/sweeps.md#the-baseline) trains for "
        f"{lessons.FIRST_STEPS:,} steps, and is fine-tuned for {lessons.LESSON_STEPS} on each "
        "lesson, with no replay of old pairs and no tuning against forgetting. *Old* commands have "
        "only the words of earlier lessons, and *new* ones have the lesson's, apart from those "
        "that were taught. n counts the draws of the lessons.",
        sweep_tables.lessons,
    ),
    _Section(
        "The miner's moves",
        "moves",
        "Each row switches off one [stage, guesser or move](../docs/extractors.md#how-the-miner-"
        "works), on twelve quick tasks with one seed: 30 pairs of SCAN, a language of each of five "
        "generated families, and six of the tasks that people bring. Each search is stopped after "
        f"{sweep_runs.MOVE_SECONDS} s, so these figures depend on the machine. Others can often do "
        "the work of one, so many buy only time, or only on tasks that are too slow for this "
        "table.",
        sweep_tables.moves,
    ),
    _Section(
        "Length and depth",
        "long_commands",
        "One network solves whole commands of growing depth or length, so the plot has no "
        "spread. The made-up grammars are given, and not induced. The long SCAN commands are "
        "clauses with `and` between them.",
        report_tables.long_commands,
        _long_commands,
    ),
    _Section(
        "Number of training pairs",
        "training_pairs",
        "The miner learns from a random draw of SCAN's pairs, and its grammar is tested on all "
        "of SCAN. n counts the draws.",
        _summary("training_pairs", "Pairs", "size"),
        lambda found: sweep_tables.curve(found, "training_pairs", "size", "training pairs"),
    ),
    _Section(
        "Label noise",
        "label_noise",
        "The miner learns from 2,000 random SCAN pairs, of which a share was given another "
        "pair's output. Its grammar is tested on all of SCAN, and n counts the draws.",
        _summary("label_noise", "Wrong outputs"),
        lambda found: sweep_tables.curve(found, "label_noise", "task", "wrong outputs, %"),
    ),
    _Section(
        "Asking for labels",
        "suggestions",
        "The miner starts from 14 SCAN pairs that have at most one modifier each, and that "
        "together show every word. In each round, `--suggest=2` picks two commands from all of "
        "SCAN, and they are added with their answers. The grammar is tested on all of SCAN, and "
        "n counts the starting sets.",
        report_tables.suggestions,
    ),
    _Section(
        "Figure 2",
        "pictures",
        'As in the paper\'s figure 2, these are the transitions of "CSCG alone", with 100 clones '
        "a symbol, trained on the simple split. All that the model knows of a command must pass "
        "through one clone of `SEP`.",
        figure=_figure_2,
    ),
    _Section(
        "Figure 3",
        "pictures",
        "As in the paper's figure 3, these are the schemas that the CSCG extractor finds on the "
        "simple split. Each panel has a pattern at the top and its template at the bottom.",
        figure=_figure_3,
    ),
)


def _sections(found: Records) -> Iterator[tuple[_Section, str]]:
    """The sections that the records allow, each with the stem of its figure's file."""
    groups = {
        x["group"]
        for name, x in found.items()
        if x["group"] not in sweep_runs.SWEEPS or name == x["group"]
    }
    allowed = (s for s in _SECTIONS if not s.needs or groups.intersection(s.needs.split()))
    return ((section, section.title.lower().replace(" ", "_")) for section in allowed)


def _earlier_versions(found: Records) -> str:
    """Names the groups that an earlier version of the package measured, if there are any."""
    newest = max(record["versions"]["mirage_jax"] for record in found.values())
    earlier = {r["group"] for r in found.values() if r["versions"]["mirage_jax"] != newest}
    groups = ", ".join(sorted(earlier))
    return f"- Measured with a version before {newest}: {groups}.\n" if groups else ""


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
        f"{_BYLINE} from the run records in `records/`. It also writes each table to `tables/`, "
        "as Markdown, CSV and LaTeX.\n",
        "Scores are exact match in percent, as mean ± SEM over n runs. Mirage's answers come from "
        "the network, which is `base` unless another is named. A score that is called *symbolic* "
        'comes from the stepper, which runs a grammar without a network. "The miner" is our '
        'default extractor, and "Slowest, s" is the CPU time of the slowest induction, in seconds. '
        "The [glossary](../docs/glossary.md) has the other words that are not the paper's.\n",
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
    page = directory / "results.md"
    if page.is_file() and _BYLINE in page.read_text("utf-8", "replace"):
        return
    if not page.exists() and any((directory / "records").glob("*.json")):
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
