"""Reads the `messages` of a chat. The user gives the command, and the assistant the actions."""

from collections.abc import Mapping
from typing import Any

from mirage_jax.data.source import Unreadable, listing

_SPEAKERS = ["user", "assistant"]


def _text(content: Any) -> object:
    """A turn's content, which may come in parts such as `{"type": "text", "text": "jump"}`."""
    if not (isinstance(content, list) and any(isinstance(part, Mapping) for part in content)):
        return content
    texts = [part.get("text") if isinstance(part, Mapping) else part for part in content]
    if all(isinstance(text, str) for text in texts):
        return texts
    return Unreadable.because("a message has a part that is not text")


def by_role(messages: object) -> dict[str, object]:
    """The text of each role, or nothing if this is no chat.

    >>> by_role([{"role": "user", "content": "hop"}, {"role": "assistant", "content": "H"}])
    {'user': 'hop', 'assistant': 'H'}
    """
    turns = messages if isinstance(messages, list) else []
    if not (all(isinstance(x, Mapping) for x in turns) and any("role" in x for x in turns)):
        return {}
    roles = [str(turn.get("role")).strip().casefold() for turn in turns]
    if [role for role in roles if role not in ("system", "developer")] == _SPEAKERS:
        return {role: _text(turn.get("content")) for role, turn in zip(roles, turns, strict=True)}
    # A later answer may depend on the earlier turns, so several exchanges are not several pairs.
    cause = f"expected one turn of the user and then one of the assistant, not {listing(roles)}"
    return dict.fromkeys(_SPEAKERS, Unreadable.because(cause))
