"""Our own algorithm in PyTorch: the network of `base`, its loss, its optimizer and its decoder.

As in ours, a row's examples share a grammar, the output pass trains on the start of each row, and
only a step whose draft is unsure is verified. On a CPU, attention works on blocks. On a GPU it
takes whole rows under a mask, since PyTorch cannot compile the gradient of `unfold` there.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.peer_models import Decoder
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.network.attention import BLOCK, HIDDEN
from mirage_jax.system1.network.decoder import SURE
from mirage_jax.system1.network.transformer import GRAMMAR, INPUT, OUTPUT

Part = tuple[Tensor, Tensor]
"""Keys and values as [2, G, H, C, M, E], and what is added to their scores, as [G, H, C, Q, M]."""


def _attend(query_GHNE: Tensor, parts: list[Part]) -> Tensor:
    rows, heads, length, features = query_GHNE.shape
    blocks = parts[-1][0].shape[3]
    pairs = torch.cat([x.expand(2, rows, heads, blocks, -1, -1) for x, _ in parts], 4)
    bias = torch.cat([x.expand(rows, heads, blocks, length // blocks, -1) for _, x in parts], -1)
    query = query_GHNE.reshape(rows, heads * blocks, -1, features)
    key, value = pairs.flatten(2, 3)
    mixed = functional.scaled_dot_product_attention(query, key, value, bias.flatten(1, 2))
    return mixed.reshape(query_GHNE.shape)


class Base(Decoder):
    """A network with a draft whose first layer alone sees the grammar, with the given weights."""

    def __init__(self, config: ModelConfig, params: Any, blocked: bool) -> None:
        super().__init__(config)
        assert config.has_draft and config.grammar_layers == 1 and config.window
        self.window, self.bias_scale, self.blocked = config.window, config.bias_scale, blocked
        layers = [params[f"blocks_{i}"] for i in range(config.layers)]
        self.parts = nn.Parameter(torch.tensor(params["part_embedding"]))
        self.tables = nn.Parameter(torch.tensor(np.stack([x["offset_bias"] for x in layers])))
        state = {name: torch.tensor(params[name]) for name in ("embedding", "gain")}
        for i, layer in enumerate(layers):
            for name in ("qkv", "out", "up", "down"):
                state[f"blocks.{i}.{name}.weight"] = torch.tensor(layer[name]["kernel"].T)
        self.load_state_dict(state, strict=False)

    def read_grammar(self, grammar_GST: Tensor) -> Part:
        present_GST = grammar_GST != vocab.PAD
        x = (functional.embedding(grammar_GST, self.embedding) * present_GST[..., None]).sum(2)
        pairs = self.blocks[0].project(x + self.parts[GRAMMAR])[1:, :, :, None]
        return pairs, torch.where(present_GST.any(-1), 0.0, HIDDEN)[:, None, None, None]

    def _near(self, pairs: Tensor, example_GN: Tensor, table_HO: Tensor, causal: bool) -> Part:
        """The keys within the window. If `blocked`, rows that divide into blocks are cut up."""
        length, window = example_GN.shape[1], self.window
        if self.blocked and length > BLOCK and length % BLOCK == 0:
            size, reach, keys = BLOCK, window, BLOCK + 2 * window
            pairs = functional.pad(pairs, (0, 0, reach, reach)).unfold(3, keys, size).mT
            key_GCM = functional.pad(example_GN, (reach, reach), value=-2).unfold(1, keys, size)
        else:
            size, reach, keys = length, 0, length
            pairs, key_GCM = pairs[:, :, :, None], example_GN[:, None]
        index = torch.arange(keys, device=pairs.device)
        offset_QM = index - reach - index[:size, None]
        near_QM = (offset_QM >= -window) & (offset_QM <= (0 if causal else window))
        same_GCQM = example_GN.unflatten(1, (-1, size, 1)) == key_GCM[:, :, None]
        entry_QMO = offset_QM[..., None] == torch.arange(-window, window + 1, device=pairs.device)
        bias_HQM = self.bias_scale * torch.einsum("HO,QMO->HQM", table_HO, entry_QMO.float())
        return pairs, torch.where((same_GCQM & near_QM)[:, None], bias_HQM[:, None], HIDDEN)

    def _run(
        self, grammar: Part, tokens_GN: Tensor, example_GN: Tensor, inputs: list[Tensor] | None
    ) -> tuple[Tensor, list[Tensor]]:
        """The input pass or, given the input's keys and values, the output pass."""
        part, own = OUTPUT if inputs else INPUT, []
        x = functional.embedding(tokens_GN, self.embedding) + self.parts[part]
        for i, block in enumerate(self.blocks):
            projected, tables = block.project(x), self.tables[i, part]
            parts = [grammar] if i == 0 else []
            if inputs:
                pairs = inputs[i][:, :, :, : x.shape[1]]
                parts.append(self._near(pairs, example_GN, tables[INPUT], causal=False))
            parts.append(self._near(projected[1:], example_GN, tables[part], part == OUTPUT))
            x = block.finish(x, _attend(projected[0], parts))
            own.append(projected[1:])
        return self.logits(x), own

    def _correction(
        self, grammar: Part, outputs_GN: Tensor, example_GN: Tensor, inputs: list[Tensor]
    ) -> Tensor:
        starts_GN = example_GN != functional.pad(example_GN, (1, -1), value=-2)
        previous_GN = torch.where(starts_GN, vocab.SEP, outputs_GN.roll(1, 1))
        return self._run(grammar, previous_GN, example_GN, inputs)[0]

    def loss(self, rows: list[Tensor], output_tokens: int) -> Tensor:
        """The summed loss of a batch's grammars, inputs, examples, targets and weights."""
        grammar_GST, inputs_GN, example_GN, targets_GN, weight_GN = rows
        grammar = self.read_grammar(grammar_GST)
        draft_GNV, inputs = self._run(grammar, inputs_GN, example_GN, None)
        start = targets_GN[:, :output_tokens], example_GN[:, :output_tokens]
        correction_GNV, kept = (
            self._correction(grammar, *start, inputs),
            output_tokens - self.window,
        )

        def total(logits_GNV: Tensor) -> Tensor:
            targets, weight = (
                x[:, : logits_GNV.shape[1]].flatten() for x in (targets_GN, weight_GN)
            )
            losses = functional.cross_entropy(logits_GNV.flatten(0, 1), targets, reduction="none")
            return (losses * weight).sum()

        return total(draft_GNV) + total(draft_GNV[:, :kept] + correction_GNV[:, :kept])

    @torch.inference_mode()
    def decode(self, grammar: Part, inputs_GN: Tensor) -> Tensor:
        """Decodes inputs of one length, each in a row of its own."""
        example_GN = torch.zeros_like(inputs_GN)
        draft_GNV, inputs = self._run(grammar, inputs_GN, example_GN, None)
        probability_GN, outputs_GN = draft_GNV.float().softmax(-1).max(-1)
        if (unsure := probability_GN.amin(-1) < SURE).any():
            earlier = example_GN[unsure], [x[:, unsure] for x in inputs]
            last, new = None, outputs_GN[unsure]
            while last is None or not torch.equal(last, new):
                correction_GNV = self._correction(grammar, new, *earlier)
                last, new = new, (draft_GNV[unsure] + correction_GNV).argmax(-1)
            outputs_GN[unsure] = new
        return outputs_GN


class Muon:
    """Muon in float32, with each kind of matrix of all layers in one batch, as in ours.

    PyTorch's own always multiplies in bfloat16. On a processor that lacks that type, it takes
    twice as long as all the rest of a step.
    """

    _MOMENTUM, _ROUNDS, _COEFFICIENTS = 0.95, 5, (3.4445, -4.775, 2.0315)

    def __init__(self, model: Base, rate: float, decay: float) -> None:
        self._kinds = list(zip(*(block.parameters() for block in model.blocks), strict=True))
        self._momenta = [torch.zeros_like(torch.stack(kind)) for kind in self._kinds]
        self._rate, self._decay = rate, decay

    def _orthogonal(self, x: Tensor) -> Tensor:
        if x.shape[1] > x.shape[2]:
            return self._orthogonal(x.mT).mT * (x.shape[1] / x.shape[2]) ** 0.5
        a, b, c = self._COEFFICIENTS
        x = x / (torch.linalg.matrix_norm(x, keepdim=True) + 1e-8)
        for _ in range(self._ROUNDS):
            gram = x @ x.mT
            x = x.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), x, beta=a)
        return x

    @torch.no_grad()
    def step(self) -> None:
        for kind, momentum in zip(self._kinds, self._momenta, strict=True):
            gradient = torch.stack([x.grad for x in kind])
            momentum.lerp_(gradient, 1 - self._MOMENTUM)
            updates = self._orthogonal(gradient.lerp(momentum, self._MOMENTUM))
            for weight, update in zip(kind, updates, strict=True):
                weight.mul_(1 - self._rate * self._decay).sub_(update, alpha=self._rate)
