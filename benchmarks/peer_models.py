"""The PyTorch peer: the paper's network, as one would write it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.peer_sampler import IGNORED
from mirage_jax.system1.config import ModelConfig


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
