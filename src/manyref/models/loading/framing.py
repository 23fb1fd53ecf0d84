"""How texts are given to a generator: control tokens, language tags, chat templates and windows.

A *frame* is the control tokens before and after a text. A *window* is a part of a long text.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from manyref.data.example import Message
from manyref.models.loading.chats import Chats
from manyref.models.loading.tokenizer import Frame, Ids, Long, Tokenizer, split_windows
from manyref.runtime.errors import InputError, plural
from manyref.runtime.progress import log

Windows = tuple[list[Ids], list[Ids]]  # those of a given text, and those of its target

_RETOKENISED = 8  # tokens by which a window may grow when a template is put around its text
# NLLB's tags start with three-letter codes.
_LONG_CODES = dict(
    pair.split(":")
    for pair in "ar:arb cs:ces de:deu en:eng es:spa fi:fin fr:fra gu:guj hi:hin it:ita ja:jpn "
    "kk:kaz ko:kor lt:lit nl:nld pl:pol pt:por ru:rus tr:tur uk:ukr zh:zho".split()
)


@dataclass
class Seq2SeqFraming:
    """Frames a source and a target separately. Each may be as long as the model's limit."""

    tokenizer: Tokenizer
    source_frame: Frame
    target_frame: Frame
    keep_unknown: bool
    tags: frozenset[int] = frozenset()  # a target's language tags, which are given, not predicted

    @classmethod
    def of(
        cls,
        tokenizer: Tokenizer,
        keep_unknown: bool = True,
        source_tag: str | None = None,
        target_tag: str | None = None,
    ) -> "Seq2SeqFraming":
        """Use the tokeniser's usual frames, or those for a multilingual model's language tags."""
        if target_tag is None:
            frames = [(side.prefix, side.suffix) for side in (tokenizer, tokenizer.targets)]
            return cls(tokenizer, frames[0], frames[1], keep_unknown)
        source, target = tokenizer.tagged_frames(source_tag, target_tag)
        ordinary = {tokenizer.inner.eos_token_id, tokenizer.inner.bos_token_id}
        tags = frozenset([*target[0], *target[1]]) - ordinary
        return cls(tokenizer, source, target, keep_unknown, tags)

    def target_tokens(self, texts: Sequence[str]) -> list[list[int]]:
        """Each target's tokens, without its frame."""
        return self.tokenizer.targets.encode(texts, self.keep_unknown)

    def windows(self, pairs: Sequence[tuple[str, str]], limit: int, long: Long) -> list[Windows]:
        """Each (given, target) as framed windows of at most `limit` tokens."""
        givens, targets = (list(dict.fromkeys(pair[side] for pair in pairs)) for side in (0, 1))
        encoded = zip(givens, self.tokenizer.encode(givens, self.keep_unknown), strict=True)
        of_given = {text: _framed(ids, self.source_frame, limit, long) for text, ids in encoded}
        encoded = zip(targets, self.target_tokens(targets), strict=True)
        of_target = {text: _framed(ids, self.target_frame, limit, long) for text, ids in encoded}
        return [(of_given[given], of_target[target]) for given, target in pairs]

    def sources(self, texts: Sequence[str], limit: int) -> list[Ids]:
        """Sources as training and decoding both read them: stripped, framed and cut at `limit`."""
        encoded = self.tokenizer.encode([text.strip() for text in texts], self.keep_unknown)
        return _cut(encoded, self.source_frame, limit)

    def targets(self, texts: Sequence[str], limit: int) -> list[Ids]:
        """References as training reads them: stripped, framed and cut at `limit`."""
        return _cut(self.target_tokens([text.strip() for text in texts]), self.target_frame, limit)


class ChatFraming:
    """Makes the target a reply to the given text, or its continuation if there is no chat template."""

    tags: frozenset[int] = frozenset()

    def __init__(self, tokenizer: Tokenizer, keep_unknown: bool) -> None:
        self._tokenizer, self._keep_unknown, self._chats = tokenizer, keep_unknown, Chats(tokenizer)
        self.target_frame: Frame = [], self._chats.end_of_turn
        alone, twice = tokenizer.encode(["a", "a a"])
        adds_space = twice == alone + alone
        self._lead = "" if self._chats.has_template or adds_space else " "

    def target_tokens(self, texts: Sequence[str]) -> list[list[int]]:
        """Each target's tokens, without its frame."""
        return self._tokenizer.encode([self._lead + text for text in texts], self._keep_unknown)

    def windows(self, pairs: Sequence[tuple[str, str]], limit: int, long: Long) -> list[Windows]:
        """Cut each given text and its target into windows that fit `limit` together.

        Each of the two may always take half of the limit.
        """
        givens, targets = (list(dict.fromkeys(pair[side] for pair in pairs)) for side in (0, 1))
        prompts = {text: self._prompt(text) for text in givens}
        tokens = dict(zip(targets, self.target_tokens(targets), strict=True))
        results = []
        for given, target in pairs:
            room = limit - min(len(prompts[given]), limit // 2)
            parts = _framed(tokens[target], self.target_frame, room, long)
            room = limit - max(map(len, parts))
            fits = len(prompts[given]) <= room
            results.append(([prompts[given]] if fits else self._split(given, room, long), parts))
        return results

    def _prompt(self, text: str) -> Ids:
        return self._chats.prompt([Message("user", text)])

    def _split(self, text: str, room: int, long: Long) -> list[Ids]:
        """A prompt for each window of a text."""
        room -= len(self._prompt("a")) + _RETOKENISED
        if room < 1:
            raise InputError("the model's chat template leaves no room for a text. Use another.")
        windows = split_windows(self._tokenizer.encode([text], keep_unknown=True)[0], room, long)
        return [self._prompt(self._tokenizer.inner.decode(ids)) for ids in windows]


def _framed(ids: list[int], frame: Frame, limit: int, long: Long) -> list[Ids]:
    before, after = frame
    room = limit - len(before) - len(after)
    return [(*before, *window, *after) for window in split_windows(ids, room, long)]


def _cut(encoded: list[list[int]], frame: Frame, limit: int) -> list[Ids]:
    room = limit - sum(map(len, frame))
    if long := [ids for ids in encoded if len(ids) > room]:
        log.warning(
            "The model reads %d tokens, which cuts short %s.", limit, plural(len(long), "text")
        )
    return [_framed(ids, frame, limit, "truncate")[0] for ids in encoded]


def language_tags(tokenizer: Tokenizer) -> list[str]:
    """The tags that a multilingual translation model knows (M2M-100, mBART, NLLB). Others have none."""
    inner = tokenizer.inner
    special = [t for t in inner.all_special_tokens if re.fullmatch(r"[a-z]{2,3}_[A-Za-z]{2,4}", t)]
    return list(getattr(inner, "lang_code_to_id", special)) if hasattr(inner, "src_lang") else []


def choose_tag(tags: list[str], language: str) -> str:
    """The tag for a language code, or the tag itself."""
    codes = (language, _LONG_CODES.get(language))
    for tag in tags:
        if tag == language or tag.partition("_")[0] in codes:
            return tag
    raise InputError(f"the model has no tag for {language!r}. Give one as tag=, such as {tags[0]}.")
