"""How much work each `--budget` of `mirage reproduce` buys."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Effort:
    """How much work a budget buys. `smoke` only shows that everything runs.

    Attributes:
      seeds: the default number of System 1 seeds.
      ladder_steps: the most steps of a rung of the ladder.
      baseline_steps: steps of a baseline; the one-pass model gets twice as many.
      draws: repetitions of a cheap experiment, such as made-up languages.
      hmm_pairs: the training pairs of appendix C's CSCG.
      unseen_steps: the steps on unseen grammars that measure seed 0 of `base`, which is shipped.
      further_unseen_steps: those that measure each other seed.
      most_pairs: the most pairs of any training or test set.
      trial_seconds: the time budget of a search whose grammar is only scored, if it has one.
      large_batches: whether the paper's network is trained from plain random weights, which takes
        an accelerator. Otherwise the shipped `paper_deep` is scored.
    """

    name: str
    seeds: int
    ladder_steps: int
    baseline_steps: int
    draws: int
    hmm_pairs: int
    unseen_steps: int = 200_000
    further_unseen_steps: int = 40_000
    most_pairs: int = 10**9
    trial_seconds: float | None = None
    large_batches: bool = False

    @property
    def smoke(self) -> bool:
        return self.name == "smoke"


EFFORTS = {
    "smoke": Effort(
        "smoke",
        seeds=1,
        ladder_steps=2,
        baseline_steps=2,
        draws=1,
        hmm_pairs=8,
        unseen_steps=1,
        further_unseen_steps=1,
        most_pairs=200,
        trial_seconds=0.3,
    ),
    "cpu": Effort("cpu", 4, 1_500, 3_000, 10, 2_000),
    "paper": Effort("paper", 4, 6_000, 30_000, 10, 10**9, large_batches=True),
}
