"""The settings that define a training run. Importing this does not start JAX."""

import dataclasses
import logging
import math
import numbers
import sys
from collections.abc import Iterable
from typing import Annotated, Any, cast

from mirage_jax import arguments
from mirage_jax.errors import InputError
from mirage_jax.system1.data import vocab

_log = logging.getLogger(__name__)


def _field(default: Any, doc: str, **constraints: Any) -> Any:
    """A config field with its help text and its `low`, `high` or `choices`."""
    return dataclasses.field(default=default, metadata={"help": doc, **constraints})


_WHOLE = arguments.Kind("a whole number", lambda x: isinstance(x, numbers.Real) and x % 1 == 0)
_WIDER: dict[object, object] = {int: Annotated[int, _WHOLE]}  # People write `steps=1e4`.


def _check_fields(config: Any) -> None:
    """Checks each setting's type and range, and converts it to that type: 1e4 steps are 10000."""
    for field in dataclasses.fields(config):
        value, rules = getattr(config, field.name), field.metadata
        if not rules:
            continue
        arguments.check(_WIDER.get(field.type, field.type), **{field.name: value})
        if "choices" in rules and value not in rules["choices"]:
            raise InputError(f"{field.name} is {value!r}; choose {', '.join(rules['choices'])}")
        if "low" in rules:
            low, high = rules["low"], rules.get("high", math.inf)
            if not low <= value <= high or abs(value) > sys.maxsize:
                raise InputError(f"{field.name} is {value}; it must be between {low} and {high}")
        object.__setattr__(config, field.name, cast(type, field.type)(value))


@dataclasses.dataclass(frozen=True)
class ModelConfig:
    """The network's shape and switches."""

    width: int = _field(64, "Features per token.", low=8)
    layers: int = _field(4, "Transformer blocks.", low=1)
    heads: int = _field(4, "Attention heads.", low=1)
    window: int = _field(
        4,
        "Tokens seen on each side, with a learned bias per offset. 0 means full attention.",
        low=0,
        high=8,
    )
    flat_grammar: bool = _field(False, "One position per grammar token, not one per schema.")
    causal_input: bool = _field(False, "Grammar and input tokens see only what precedes them.")
    input_loss: bool = _field(True, "Also predict the step at the input positions.")
    vocab_size: int = _field(
        vocab.CORE_SIZE, "Tokens in the vocabulary, if not more are needed.", low=vocab.CORE_SIZE
    )
    offset_reach: int = _field(
        0,
        "With full attention, offsets up to this size have a learned bias each. "
        "0 means absolute positions instead.",
        low=0,
        high=64,
    )
    bias_scale: float = _field(
        3.0, "The unit of the stored offset biases. With a larger one they learn faster.", low=0.01
    )
    paper_layout: bool = _field(
        False, "Write the grammar with the paper's layout tokens, which cannot say how ties group."
    )
    reads_patterns: bool = _field(
        True, "Train on schemas of several keywords, such as brackets, and on chains as inputs."
    )
    blank_priorities: bool = _field(False, "Hide the priorities from the network, as an ablation.")
    initial_weights: str = _field(
        "random",
        "structured weights already attend to the right positions; random ones are plain noise.",
        choices=("structured", "random"),
    )
    looped: bool = _field(False, "Tie the blocks: one block's matrices are applied `layers` times.")
    grammar_layers: int = _field(
        1,
        "Unless the grammar is flat, only this many of the first layers attend to it. 0 means all.",
        low=0,
    )
    corrects_draft: bool = _field(
        True,
        "With input_loss, the prediction at the input is a draft: the output's logits are added to "
        "it as a correction, and the decoder computes them only where the draft is unsure.",
    )

    def __post_init__(self) -> None:
        _check_fields(self)
        if self.width % (2 * self.heads):
            raise InputError(f"width {self.width} is not a multiple of twice heads {self.heads}")
        object.__setattr__(self, "vocab_size", max(self.vocab_size, len(self.vocabulary)))

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The names of System 1's tokens. Any further tokens are free for other tasks."""
        if self.reads_patterns:
            return vocab.NAMES
        return vocab.NAMES[: vocab.LP_SEP + 1 if self.paper_layout else vocab.CORE_SIZE]

    @property
    def blocks(self) -> int:
        """How many blocks have weights of their own."""
        return 1 if self.looped else self.layers

    @property
    def reach(self) -> int:
        """The largest offset that has a learned bias. It is 0 if positions are absolute."""
        return self.window or self.offset_reach

    @property
    def has_draft(self) -> bool:
        """Whether the prediction at the input positions can stand as the output."""
        return self.input_loss and self.corrects_draft

    def sees_grammar(self, layer: int) -> bool:
        """Whether the input and the output attend to the grammar in this layer."""
        return self.flat_grammar or not 0 < self.grammar_layers <= layer


@dataclasses.dataclass(frozen=True)
class SamplerConfig:
    """The distribution of training examples."""

    max_schemas: int = _field(vocab.SLOTS, "Most keywords in a grammar.", low=1, high=vocab.SLOTS)
    max_length: int = _field(64, "Most tokens in an input.", low=1)
    row_length: int = _field(96, "Tokens in the row that a grammar's inputs share.", low=2)
    inputs_per_grammar: int = _field(8, "Inputs packed into a row.", low=1)
    two_deep: bool = _field(False, "Draw only the paper's two-deep inputs.")
    broken_share: float = _field(0.1, "Share of inputs with tokens replaced.", low=0, high=1)
    curriculum: float = _field(0.02, "Share of the run over which grammars grow.", low=0, high=1)
    buffer_size: int = _field(256, "Grammars in the buffer.", low=1)
    refresh_every: int = _field(1, "Steps between additions to the buffer.", low=1)
    refresh_count: int = _field(8, "Grammars in each addition.", low=1)
    smoothing: float = _field(0.5, "The s of the buffer's 1/(C+s) draw.", low=1e-6, high=1)
    distinct_priorities: bool = _field(False, "Give no two schemas of a grammar one priority.")
    small_share: float = _field(0.0, "Share of grammars with 2 to 4 keywords.", low=0, high=1)
    fill_rows: bool = _field(
        False, "Draw inputs of any length and keep those that fit, instead of sharing out the row."
    )
    min_schemas: int = _field(1, "Fewest keywords in a grammar.", low=1, high=vocab.SLOTS)
    wide_weight: float = _field(
        1.0, "Factor on the odds of a grammar with two arguments on some sides.", low=0, high=1e6
    )
    prefix_weight: float = _field(1.0, "Factor on the odds of a prefix keyword.", low=0, high=1e6)
    infix_weight: float = _field(1.0, "Factor on the odds of an infix keyword.", low=0, high=1e6)
    postfix_weight: float = _field(1.0, "Factor on the odds of a postfix keyword.", low=0, high=1e6)
    inner_share: float = _field(
        0.3, "With patterns, the mean share of one-argument sides that are inner.", low=0, high=0.5
    )
    priority_levels: int = _field(
        vocab.NUM_PRIORITIES,
        "Most levels in a grammar, unless priorities are distinct. Fewer give more ties.",
        low=1,
        high=vocab.NUM_PRIORITIES,
    )
    right_share: float = _field(0.5, "Share of levels that group to the right.", low=0, high=1)
    growth: float = _field(
        1.0, "Without patterns, a factor on the chance that an atom of an input grows.", low=0.01
    )
    growth_rounds: int = _field(
        12, "Without patterns, the most rounds in which an input grows.", low=1, high=12
    )
    contest_weight: float = _field(
        1.0,
        "With patterns, a factor on the odds that neighbours are made to compete for an atom.",
        low=0,
        high=1e6,
    )
    bare_share: float = _field(
        0.02, "With patterns, the share of keywords with nothing on either side.", low=0, high=1
    )

    def __post_init__(self) -> None:
        _check_fields(self)
        if self.min_schemas > self.max_schemas:
            raise InputError("min_schemas must be at most max_schemas")
        if not (self.prefix_weight or self.infix_weight or self.postfix_weight):
            raise InputError("prefix_weight, infix_weight and postfix_weight cannot all be 0")
        if self.row_length < 2 * self.inputs_per_grammar and not self.fill_rows:
            raise InputError("row_length must be at least twice inputs_per_grammar")
        if self.refresh_count > self.buffer_size:
            raise InputError("refresh_count must be at most buffer_size")


@dataclasses.dataclass(frozen=True)
class Preset:
    """The preset that a config was made from. A run stores it, and keeps it when it resumes.

    Attributes:
      name: its name, or None if the run's checkpoint names no preset.
      config: its values, as they were when the run began and on the devices that it had.
      overridden: the settings that were given on top of it.
    """

    name: str | None
    config: "TrainConfig"
    overridden: tuple[str, ...] = ()

    def answers_to(self, name: str | None) -> bool:
        """Whether asking for the preset `name` means this one.

        `base` and `accelerator` count as one name, since the devices choose between them.
        """
        return self.name in (name, None) or {self.name, name} == {"base", "accelerator"}


@dataclasses.dataclass(frozen=True)
class TrainConfig:
    """A whole run. With the same hardware, it determines the weights bit for bit.

    The defaults are the recipe of `base`, and `preset` gives the other recipes.
    """

    model: ModelConfig = ModelConfig()
    sampler: SamplerConfig = SamplerConfig()
    steps: int = _field(40_000, "Optimizer steps.", low=0, high=2**31 - 1)
    seed: int = _field(0, "Seed of the weights and the data.", low=0, high=2**31 - 1)
    batch_size: int = _field(8, "Grammars per step, over all devices.", low=1)
    microbatch: int = _field(4, "Grammars per gradient pass on a device; 0 is all.", low=0)
    muon_rate: float = _field(7e-3, "Peak learning rate of the blocks' matrices.", low=0)
    adam_rate: float = _field(5e-3, "Peak learning rate of the other parameters.", low=0)
    weight_decay: float = _field(0.02, "Weight decay of the blocks' matrices.", low=0)
    warmup_steps: int = _field(60, "Steps of linear warm-up.", low=0)
    decay_share: float = _field(0.9, "Share of the run with a falling rate.", low=0, high=1)
    modifier_weight: float = _field(3.0, "Weight of a modifier's position in the loss.", low=0)
    precision: str = _field(
        "auto",
        "Type of the matrix products; weights stay float32. auto is bfloat16 on accelerators.",
        choices=("auto", "float32", "bfloat16"),
    )
    steps_per_dispatch: int = _field(10, "Steps in one call of the compiled program.", low=1)
    log_every: int = _field(250, "Steps between evaluations and metrics lines.", low=1)
    save_every: int = _field(2_000, "Steps between checkpoints.", low=1)
    output_tokens: int = _field(
        16,
        "With a window and a draft, the output pass trains on only this many tokens of a row. "
        "0 means all.",
        low=0,
    )
    preset: Preset | None = dataclasses.field(default=None, compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        _check_fields(self)
        arguments.check(ModelConfig, model=self.model)
        arguments.check(SamplerConfig, sampler=self.sampler)
        if 0 < self.output_tokens <= self.model.window:
            raise InputError("output_tokens must be 0, or more than the window")
        if self.sampler.two_deep:  # Such inputs hold no pattern, so none would be learned.
            object.__setattr__(self, "model", dataclasses.replace(self.model, reads_patterns=False))

    @property
    def from_preset(self) -> frozenset[str]:
        """The names of the settings that were left to a preset. Equality ignores this."""
        if not self.preset:
            return frozenset()
        # `dataclasses.replace` changes a value without recording it as overridden.
        unchanged = self.settings().items() & self.preset.config.settings().items()
        return frozenset(dict(unchanged)).difference(self.preset.overridden)

    def as_preset(self, but: Iterable[str] = (), *, name: str | None = None) -> "TrainConfig":
        """Returns a copy whose settings count as those of the preset `name`, except for `but`."""
        values = dataclasses.replace(self, preset=None)
        return dataclasses.replace(self, preset=Preset(name, values, tuple(but)))

    def resuming(self, stored: "TrainConfig") -> "TrainConfig":
        """The config with which to resume a run that began with the config `stored`.

        If both name the same preset, each setting that was left to it keeps the value that it had
        then. So the command that began a run resumes it, on other devices and in a later release.
        """
        first, left = stored.preset, self.from_preset
        if not first or (self.preset and not first.answers_to(self.preset.name)):
            return self
        chosen = {name: value for name, value in self.settings().items() if name not in left}
        resumed = first.config.as_preset(name=first.name).replace(**chosen)
        if resumed != self:
            kept = f"preset, {first.name}" if first.name else "checkpoint, which names no preset"
            _log.info("Where no setting is given, the run keeps the values of its %s.", kept)
        return resumed

    def replace(self, **settings: Any) -> "TrainConfig":
        """Returns a copy with fields set by name, those of `model` and `sampler` included.

        >>> TrainConfig().replace(width=128, steps=10).model.width
        128
        """
        if unknown := settings.keys() - self.settings().keys() - {"model", "sampler"}:
            raise InputError(f"unknown setting {min(unknown)!r}")
        given = set(settings)
        for part in ("model", "sampler"):
            current = settings.get(part, getattr(self, part))
            arguments.check(type(getattr(self, part)), **{part: current})
            given.update(vars(current) if part in settings else ())
            names = vars(current).keys() & settings.keys()
            settings[part] = dataclasses.replace(current, **{n: settings.pop(n) for n in names})
        if self.preset:
            overridden = tuple(sorted(given.union(self.preset.overridden)))
            settings["preset"] = dataclasses.replace(self.preset, overridden=overridden)
        return dataclasses.replace(self, **settings)

    def settings(self) -> dict[str, Any]:
        """Every setting by name, as `replace` takes them."""
        own = {x.name: getattr(self, x.name) for x in dataclasses.fields(self) if x.metadata}
        return {**vars(self.model), **vars(self.sampler), **own}
