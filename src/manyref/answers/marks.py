r"""The places where a text says "this is my answer": \boxed{}, ####, <answer> and "Answer:"."""

import re
from typing import NamedTuple

from manyref.answers.values import LONGEST

_MOST_MARKS = 40  # only the last so many marks of each form are looked at

_BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?:\s?\{| ([^\s${]+))")
_BRACE = re.compile(r"\\.|[{}]")
# An answer between <answer> tags, or under the key "answer" in JSON.
_ENCLOSED = re.compile(
    rf"<(?:final_)?answer>([^<]{{0,{LONGEST}}}+(?:<[^/a][^<]{{0,200}}+){{0,9}})</(?:final_)?answer>"
    r"""|["'](?:final_)?answer["'] ?: ?(?:"([^"\n]*+)"|'([^'\n]*+)'|([-\w.]++))""",
    re.IGNORECASE,
)
# GSM8K's mark is also Markdown's heading, so it must end the text, or come before a bare number.
_HASHES = re.compile(r"(?<!#)####(?!#)(?=[^\n]{1,200}+\s*+\Z| *+[-$]*+\d[\d,./]*+ *+\r?\n)")
CORRECTION = (
    r"\b(?:actually|wait|sorry|oops)[,!. ]{1,4}(?:no[,.!] )?"
    r"(?:it['’]s|it is|it should be|I meant?|make that)\b"
)
# A label such as "Answer:" or "the correct option is", or words that correct an earlier answer.
_LABEL = re.compile(
    r"""(?<!wrong\ )(?<!incorrect\ )(?<!hope\ the\ )(?<!hope\ this\ )(?<!hope\ my\ )(?<!your\ )
    (?<!here\ is\ the\ )(?<!here['’]s\ the\ )(?<!find\ the\ )
    (?:
        \b(?:answers?|(?:final|correct)\ (?:option|choice)
            |antwort|respuesta|réponse|resposta|risposta|ответ)(?:\ finale?)?
            [*_\ ]{0,4}[:：=]
      | \b(?:answers?|(?:correct|right|best)\ (?:option|choice))(?:\ to\ [^.\n]{1,60}?)?[*_]{0,2}
            \ (?:is|are|(?:would|should|must|will)\ be)\b
            (?!\ (?:calculated|computed|found|obtained|determined|derived|given\ by|as\ follows)\b)
            [*_\ ]{0,3}:?
      | \b(?:antwort\ (?:ist|lautet)|(?:respuesta|réponse|resposta|risposta)(?:\ \w+)?\ (?:est?|é|è))\b:?
      | ^[#*\ ]{0,8}(?:final\ )?answer[*\ \r]{0,4}$
      | 答案(?:[是为為][:：]?|[*]{0,2}[:：]) | 答えは | 정답[은:]
    )"""
    f"|(?-x:{CORRECTION})",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
# What a label introduces: a displayed formula, a list, a paragraph of prose, or else one line.
_STATEMENT = re.compile(
    r"(?:[*_]{1,2}(?=\s))?\s*+(?:[^\n]{0,200}:[*_]{0,2}\s*\n\s*+)?"
    r"(\$\$.+?\$\$|\\\[.+?\\\]|(?:(?:[-*•]|\d\.) [^\n]++\n?)++"
    r"|[A-Z][\w']*+(?: [\w']++){2}[^\n]*+(?:\n[^\n]++)*+|[^\n]*)",
    re.DOTALL,
)
_NEXT_QUESTION = re.compile(r"\n(?:Question|Problem|Q) ?:")
_STRUCK_OUT = re.compile(r"~~\w[^~\n]{0,200}(?<=\S)~~")
_END_OF_TURN = re.compile(
    r"(?:</s>|<\|(?:im_end|eot_id|end|endoftext)\|>|<end_of_turn>|<eos>)\s*\Z"
)
# Words that take back all that came before them. A mere "let me check" does not.
_RETRACTION = re.compile(
    r"""\b(?: (?:wait|actually|no|hmm+|oops|sorry)[,.!\ ]+(?:that|this)
                (?:['’]s|\ is|\ was)\ (?:wrong|incorrect|not\ (?:right|correct))
            | scratch\ that | just\ kidding
            | on\ second\ thoughts? | (?<=[.!]\ )(?:correction(?=:)|(?:sorry|oops)(?=,\ \d))
            | I(?:\ have|['’]ve)?\ made\ an?\ (?:mistake|error)
            | let\ me\ (?:redo|correct|fix)\ (?:this|that|it|myself)
          )\b[.,:;!]*""",
    re.VERBOSE | re.IGNORECASE,
)


class Span(NamedTuple):
    """A stretch of a text, and the answer that it holds."""

    start: int
    end: int
    text: str


def around(text: str, span: Span, ends: re.Pattern[str], within: Span | None = None) -> Span:
    """The sentence or clause that holds a span: from one match of `ends` to the end of the next."""
    within = within or Span(0, len(text), text)
    before = ends.finditer(text, within.start, span.start)
    start = max((end.end() for end in before), default=within.start)
    following = ends.search(text, span.end, within.end)
    end = following.end() if following else within.end
    return Span(start, end, text[start:end])


def enclosed_answers(text: str) -> list[Span]:
    """The answers in boxes, or else in tags or JSON, or else after GSM8K's ####."""
    if boxes := [box for found in _last(_BOX, text) if (box := _box(text, found))]:
        return boxes
    if tags := _last(_ENCLOSED, text):
        return [Span(*tag.span(), "".join(tag.groups("")).strip()) for tag in tags]
    return [_statement(text, found, len(text)) for found in _last(_HASHES, text)]


def find_marks(text: str) -> list[Span]:
    """Every marked answer, in order. A label that leads up to a box is not counted beside the box."""
    marks, labels = enclosed_answers(text), _last(_LABEL, text)
    limits = [label.start() for label in labels[1:]] + [len(text)]
    for label, limit in zip(labels, limits, strict=False):
        stated = _statement(text, label, limit)
        if not any(mark.start < stated.end and stated.start < mark.end for mark in marks):
            marks.append(stated)
    return sorted(mark for mark in marks if mark.text.strip("*_#$ "))


def own_part(text: str) -> str:
    """A reply without struck-out words, an end-of-turn token, or questions that a base model adds."""
    text = _STRUCK_OUT.sub("", _END_OF_TURN.sub("", text))
    following = _NEXT_QUESTION.search(text)
    if following and find_marks(text[: following.start()]):
        return text[: following.start()]
    return text


def after_retraction(text: str) -> str:
    """What follows a reply's last admission of a mistake, or "" if it makes none."""
    retractions = _last(_RETRACTION, text)
    return text[retractions[-1].end() :].strip() if retractions else ""


def without_exclamation(text: str) -> str:
    """Drop a final exclamation mark, so that "It is 5!" is not read as a factorial."""
    return text.rstrip("!") or text


def _last(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    return list(pattern.finditer(text))[-_MOST_MARKS:]


def _box(text: str, opening: re.Match[str]) -> Span | None:
    """A box with its content, or None if the box is empty, is never closed, or holds another box."""
    if opening[1]:
        return Span(*opening.span(), opening[1])
    depth = 1
    for brace in _BRACE.finditer(text, opening.end(), opening.end() + LONGEST):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            inside = text[opening.end() : brace.start()].strip()
            is_innermost = inside and not _BOX.search(inside)
            return Span(opening.start(), brace.end(), inside) if is_innermost else None
    return None


def _statement(text: str, label: re.Match[str], limit: int) -> Span:
    """A label with the answer that it introduces, which ends by the position `limit`."""
    found = _STATEMENT.match(text, label.end(), min(limit, label.end() + LONGEST))
    assert found  # the pattern matches an empty text too
    return Span(label.start(), found.end(), without_exclamation(found[1].strip()))
