"""Prompting a decoder-only model through its chat template.

If a user's text spells a control token, it is still encoded as ordinary text.
"""

import functools
import re
from collections.abc import Sequence

from manyref.data.example import Message
from manyref.models.guest import tokenizer_lock
from manyref.models.loading.tokenizer import Ids, Tokenizer
from manyref.runtime.errors import InputError

_ESCAPE = "\U0010fffd"  # a private-use character, which stands in for a typed control token
_OPENING_TOKENS = 8  # enough to spell "<think>" and a line's end


class Chats:
    """Turns messages into token ids. A model with no template reads their texts, one per line."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._inner = tokenizer, tokenizer.inner
        self.has_template = bool(self._inner.chat_template)
        added = self._inner.added_tokens_decoder.items()
        self._control = {n: token.content for n, token in added if token.special}

    @functools.cached_property
    def _typed(self) -> re.Pattern[str]:
        spelled = sorted({_ESCAPE, *self._control.values()}, key=len, reverse=True)
        return re.compile("|".join(map(re.escape, spelled)))

    @functools.cached_property
    def end_of_turn(self) -> list[int]:
        """The control token that the template puts after a reply, if there is one."""
        if not self.has_template:
            return []
        chat = [Message("user", "a"), Message("assistant", _ESCAPE)]
        after = self._encode(self._render(chat, asking=False).rpartition(_ESCAPE)[2])
        return [token for token in [*after, self._inner.eos_token_id] if token in self._control][:1]

    @property
    def ends(self) -> list[int]:
        """The tokens that end a reply."""
        return [n for n in (*self.end_of_turn, self._inner.eos_token_id) if n is not None]

    def prompt(self, messages: Sequence[Message]) -> Ids:
        """Return all the tokens that the model reads before it replies."""
        return self._ids(messages, asking=True)

    def direct_prompt(self, messages: Sequence[Message]) -> Ids:
        """Return a prompt that makes a reasoning model reply at once, without a <think> block."""
        ids = self._ids(messages, asking=True, enable_thinking=False)
        is_thinking = self._inner.decode(ids[-_OPENING_TOKENS:]).rstrip().endswith("<think>")
        return (*ids, *self._encode("\n</think>\n\n")) if is_thinking else ids

    def conversation(self, messages: Sequence[Message]) -> Ids:
        """A finished chat, as a reward model reads it."""
        return self._ids(messages, asking=False)

    def _ids(self, messages: Sequence[Message], asking: bool, **settings: bool) -> Ids:
        tokenizer = self._tokenizer
        if not self.has_template:
            text = "\n".join(message.content for message in messages)
            return (*tokenizer.prefix, *tokenizer.encode([text], keep_unknown=True)[0])
        escaped = [m._replace(content=self._typed.sub(self._escape, m.content)) for m in messages]
        # The pieces alternate: the template's text, then a typed control token as hexadecimal.
        first, *pieces = self._render(escaped, asking, **settings).split(_ESCAPE)
        ids = self._encode(first)
        for typed, following in zip(pieces[::2], pieces[1::2], strict=True):
            ids += tokenizer.encode([bytes.fromhex(typed).decode()])[0] + self._encode(following)
        return tuple(ids)

    @staticmethod
    def _escape(typed: re.Match[str]) -> str:
        return _ESCAPE + typed[0].encode().hex() + _ESCAPE

    def _render(self, messages: Sequence[Message], asking: bool, **settings: bool) -> str:
        chat = [message._asdict() for message in messages]
        from jinja2 import TemplateError  # the n-gram metrics import this module too

        try:
            return str(
                self._inner.apply_chat_template(
                    chat, tokenize=False, add_generation_prompt=asking, **settings
                )
            )
        except TemplateError as error:
            raise InputError(f"the model's chat template refuses these messages: {error}") from None

    def _encode(self, text: str) -> list[int]:
        with tokenizer_lock:
            return list(self._inner.encode(text, add_special_tokens=False, verbose=False))
