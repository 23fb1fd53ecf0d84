"""The language tags of multilingual translation models (M2M-100, mBART, NLLB)."""

import re

from manyref.models.loading.tokenizer import Frame, Tokenizer
from manyref.runtime.errors import InputError

# NLLB's tags start with three-letter codes.
_LONG_CODES = dict(
    pair.split(":")
    for pair in "ar:arb cs:ces de:deu en:eng es:spa fi:fin fr:fra gu:guj hi:hin it:ita ja:jpn "
    "kk:kaz ko:kor lt:lit nl:nld pl:pol pt:por ru:rus tr:tur uk:ukr zh:zho".split()
)


def language_tags(tokenizer: Tokenizer) -> list[str]:
    """The tags that a tokeniser knows. Most know none."""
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


def frames(
    tokenizer: Tokenizer, source_tag: str | None, target_tag: str | None
) -> tuple[Frame, Frame, set[int]]:
    """The control tokens around a source and around a target, and the ids of tags among them."""
    if target_tag is None:
        targets = tokenizer.targets
        return (tokenizer.prefix, tokenizer.suffix), (targets.prefix, targets.suffix), set()
    source, target = tokenizer.tagged_frames(source_tag, target_tag)
    inner = tokenizer.inner
    return source, target, {*target[0], *target[1]} - {inner.eos_token_id, inner.bos_token_id}
