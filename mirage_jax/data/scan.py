"""SCAN (Lake and Baroni, 2018): a generator of its pairs and splits, and a reader of its files."""

import dataclasses
import functools
import random
from collections.abc import Callable, Mapping
from pathlib import Path

from mirage_jax.data.pairs import Pair
from mirage_jax.data.readers import read_pairs
from mirage_jax.errors import InputError
from mirage_jax.files import PathLike

PAPER_SPLITS: tuple[str, ...] = (
    "full",
    "simple",
    "length",
    "addprim_jump",
    "template_around_right",
)

# Each split's folder in the official repository. Its files are tasks_{train,test}_NAME.txt.
_FOLDERS = {
    "simple": "simple_split",
    "length": "length_split",
    "addprim_jump": "add_prim_split",
    "addprim_turn_left": "add_prim_split",
    "template_around_right": "template_split",
    "template_opposite_right": "template_split",
    "template_right": "template_split",
    "template_jump_around_right": "template_split",
    "mcd1": "mcd_split",
    "mcd2": "mcd_split",
    "mcd3": "mcd_split",
}
SPLITS = ("full", *_FOLDERS)

_VERBS = {"walk": "I_WALK", "look": "I_LOOK", "run": "I_RUN", "jump": "I_JUMP"}
_DIRECTIONS = {"left": "I_TURN_LEFT", "right": "I_TURN_RIGHT"}


@dataclasses.dataclass(frozen=True)
class Split:
    """Training and test pairs. `origin` says where they come from."""

    name: str
    train: list[Pair]
    test: list[Pair]
    origin: str


@functools.cache
def all_pairs() -> tuple[Pair, ...]:
    """All 20,910 pairs, from the definition in the SCAN paper and without Mirage's grammars."""
    phrases = {verb: [action] for verb, action in _VERBS.items()}
    for verb, act in {**phrases, "turn": []}.items():
        for direction, turn in _DIRECTIONS.items():
            phrases[f"{verb} {direction}"] = [turn, *act]
            phrases[f"{verb} opposite {direction}"] = [turn, turn, *act]
            phrases[f"{verb} around {direction}"] = [turn, *act] * 4
    clauses = {
        (*phrase.split(), *suffix): tuple(actions * times)
        for phrase, actions in phrases.items()
        for times, suffix in enumerate(((), ("twice",), ("thrice",)), 1)
    }
    commands = dict(clauses)
    for first, first_actions in clauses.items():
        for second, second_actions in clauses.items():
            commands[(*first, "and", *second)] = first_actions + second_actions
            commands[(*first, "after", *second)] = second_actions + first_actions
    return tuple(Pair(*item, line) for line, item in enumerate(commands.items(), 1))


def _having(*phrases: str) -> Callable[[Pair], bool]:
    def has(pair: Pair) -> bool:
        text = f" {' '.join(pair.command)} "
        return any(f" {phrase} " in text for phrase in phrases)

    return has


def _partition(held_out: Callable[[Pair], bool]) -> tuple[list[Pair], list[Pair]]:
    sides: tuple[list[Pair], list[Pair]] = ([], [])
    for pair in all_pairs():
        sides[held_out(pair)].append(pair)
    return sides


def _simple() -> tuple[list[Pair], list[Pair]]:
    pairs = random.Random(0).sample(all_pairs(), len(all_pairs()))
    cut = len(pairs) * 4 // 5
    return pairs[:cut], pairs[cut:]


def _add_primitive(phrase: str) -> tuple[list[Pair], list[Pair]]:
    train, test = _partition(_having(phrase))
    [bare] = [pair for pair in test if " ".join(pair.command) == phrase]
    test.remove(bare)
    return train + [bare] * (len(train) // 9), test  # The bare phrase is a tenth of the file.


def _template(ending: str) -> tuple[list[Pair], list[Pair]]:
    train, test = _partition(_having(*(f"{verb} {ending}" for verb in (*_VERBS, "turn"))))
    has_turn = _having(f"turn {ending}")
    return train, [pair for pair in test if not has_turn(pair)]


_RULES: Mapping[str, Callable[[], tuple[list[Pair], list[Pair]]]] = {
    "full": lambda: (list(all_pairs()), list(all_pairs())),
    "simple": _simple,
    "length": lambda: _partition(lambda pair: len(pair.actions) > 22),
    "addprim_jump": lambda: _add_primitive("jump"),
    "addprim_turn_left": lambda: _add_primitive("turn left"),
    "template_around_right": lambda: _template("around right"),
    "template_opposite_right": lambda: _template("opposite right"),
    "template_right": lambda: _template("right"),
}
GENERATED_SPLITS = tuple(_RULES)


def resolve(name: str) -> str:
    """A split's full name. `jump`, `around_right` and the like are short for theirs."""
    short = name.strip().replace("-", "_").removeprefix("add_")
    short = "around_right" if short == "template" else short
    for full in (short, f"addprim_{short}", f"template_{short}"):
        if full in SPLITS:
            return full
    raise InputError(f"unknown split {name!r}; choose from {', '.join(SPLITS)}")


def _read_official(data_dir: PathLike, name: str) -> list[Pair]:
    for path in (Path(data_dir, name), Path(data_dir, name + ".gz")):
        if path.is_file():
            return read_pairs(path)
    raise InputError(f"{data_dir}: this is not a SCAN folder with {name} or {name}.gz in it")


def load_split(name: str, data_dir: PathLike | None = None) -> Split:
    """Reads a split from an official SCAN folder or, without one, generates it."""
    name = resolve(name)
    if data_dir is None:
        if name not in _RULES:
            raise InputError(f"no rule defines the split {name}; give a SCAN folder as --data_dir")
        return Split(name, *_RULES[name](), "own draw" if name == "simple" else "generated")
    if name == "full":
        pairs = _read_official(data_dir, "tasks.txt")
        return Split(name, pairs, pairs, "official")
    train, test = (
        _read_official(data_dir, f"{_FOLDERS[name]}/tasks_{side}_{name}.txt")
        for side in ("train", "test")
    )
    return Split(name, train, test, "official")
