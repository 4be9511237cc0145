"""The PyTorch peer: the paper's decoder for training, and a port of `base` for decoding."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.peer_sampler import IGNORED
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import vocab


def _norm(x: Tensor) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], eps=1e-6)


class Block(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)
        self.up = nn.Linear(width, 4 * width, bias=False)
        self.down = nn.Linear(4 * width, width, bias=False)

    def project(self, x: Tensor) -> Tensor:
        return self.qkv(_norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)

    def finish(self, x: Tensor, mixed: Tensor) -> Tensor:
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.down(functional.relu(self.up(_norm(x))).square())

    def forward(self, x: Tensor) -> Tensor:
        return self.finish(x, self.attend(self.project(x)))

    def attend(self, projected: Tensor) -> Tensor:
        # On a CPU, fused attention's backward pass is five times slower in bfloat16.
        with torch.autocast("cpu", enabled=False):
            query, key, value = projected.float() if projected.is_cpu else projected
            return functional.scaled_dot_product_attention(query, key, value, is_causal=True)


class Decoder(nn.Module):
    """A causal Transformer over flat tokens, with sinusoids and a tied output layer."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.embedding = nn.Parameter(0.25 * torch.randn(config.vocab_size, config.width))
        self.gain = nn.Parameter(torch.full((config.width,), 0.3))
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        angle = torch.arange(512)[:, None] * torch.logspace(0, -3, config.width // 2)
        self.register_buffer("positions", 0.25 * torch.cat([angle.sin(), angle.cos()], -1))

    def logits(self, x: Tensor) -> Tensor:
        return (_norm(x) * self.gain) @ self.embedding.T

    def forward(self, tokens: Tensor, labels: Tensor) -> Tensor:
        x = functional.embedding(tokens, self.embedding) + self.positions[: tokens.shape[1]]
        for block in self.blocks:
            x = block(x)
        logits = self.logits(x).flatten(0, 1)
        return functional.cross_entropy(
            logits, labels.flatten(), ignore_index=IGNORED, reduction="sum"
        )


class PortedBase(Decoder):
    """The shipped weights behind a greedy decoder with a KV cache."""

    def __init__(self, config: ModelConfig, params: Any) -> None:
        super().__init__(config)
        self.window, self.heads = config.window, config.heads
        self.register_buffer("parts", torch.tensor(params["part_embedding"]))
        layers = [params[f"blocks_{i}"] for i in range(config.layers)]
        tables = config.bias_scale * np.stack([x["offset_bias"] for x in layers])
        self.register_buffer("tables", torch.tensor(tables))
        state = {name: torch.tensor(params[name]) for name in ("embedding", "gain")}
        for i, layer in enumerate(layers):
            for name in ("qkv", "out", "up", "down"):
                state[f"blocks.{i}.{name}.weight"] = torch.tensor(layer[name]["kernel"].T)
        self.load_state_dict(state, strict=False)

    def _biases(self, slots: int, length: int) -> Tensor:
        """[layers, heads, positions, positions] over grammar, input and output; -inf hides."""
        device = self.tables.device
        part = torch.tensor([0] * slots + [1] * length + [2] * length, device=device)
        index = torch.tensor([*range(slots), *range(length), *range(length)], device=device)
        offset, query, key = index - index[:, None], part[:, None], part[None]
        near = (offset.abs() <= self.window) & (key <= query) & ((key < 2) | (offset <= 0))
        column = offset.clamp(-self.window, self.window) + self.window
        bias = self.tables.permute(0, 3, 1, 2, 4)[:, :, query, key, column]
        return torch.where(key == 0, 0.0, torch.where(near, bias, -torch.inf))

    def advance(self, x: Tensor, cache: Tensor, bias: Tensor, start: int, last: bool) -> Tensor:
        """Runs new positions against the cache. The prompt needs only the last layer's keys."""
        stop = start + x.shape[1]
        for i, block in enumerate(self.blocks):
            projected = block.project(x)
            cache[i, :, :, :, start:stop] = projected[1:]
            if last or i + 1 < len(self.blocks):
                keys, values = cache[i, :, :, :, :stop]
                mask = bias[i, None, :, start:stop, :stop]
                x = block.finish(
                    x, functional.scaled_dot_product_attention(projected[0], keys, values, mask)
                )
        return x

    @torch.inference_mode()
    def read_grammar(self, grammar: Tensor) -> Tensor:
        """The grammar's keys and values: [layers, 2, 1, heads, slots, features]."""
        present = (grammar != vocab.PAD)[..., None]
        x = (self.embedding[grammar] * present).sum(1)[None] + self.parts[0]
        cache = self._empty_cache(1, len(grammar))
        self.advance(x, cache, self._biases(len(grammar), 1), 0, last=False)
        return cache

    def _empty_cache(self, rows: int, positions: int) -> Tensor:
        shape = (len(self.blocks), 2, rows, self.heads, positions, len(self.gain) // self.heads)
        half = torch.is_autocast_enabled(self.gain.device.type)
        return self.gain.new_empty(shape, dtype=torch.bfloat16 if half else torch.float32)

    @torch.inference_mode()
    def decode(self, prefix: Tensor, inputs: Tensor) -> Tensor:
        """Decodes inputs of one length behind a grammar's cache, to as many tokens as they have."""
        (rows, length), slots = inputs.shape, prefix.shape[-2]
        bias, cache = self._biases(slots, length), self._empty_cache(rows, slots + 2 * length)
        cache[..., :slots, :] = prefix
        self.advance(self.embedding[inputs] + self.parts[1], cache, bias, slots, last=False)
        written = [inputs.new_full((rows, 1), vocab.SEP)]
        for t in range(length):
            x = self.embedding[written[-1]] + self.parts[2]
            written.append(
                self.logits(self.advance(x, cache, bias, slots + length + t, True)).argmax(-1)
            )
        return torch.cat(written[1:], 1)
