"""Reading a verdict from what a judge wrote. Many forms are accepted, and nothing is guessed."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from manyref.data.thinking import answer_of
from manyref.judging.questions import TOP, Question

_WORDS = {"yes": 1.0, "true": 1.0, "same": 1.0, "no": 0.0, "false": 0.0, "different": 0.0}
_OFF_THE_SCALE = float("inf")
_NUMBER = r"\d{1,3}(?:[.,]\d+)?"
_NOT_A_RANGE = r"(?![.,]?[^\W分点]|\s*(?:[-–/]|to|or|out of)\s*\d|\s*%)"
_SCALE = r"\s*\(?(?:/|(?:out )?of)\s*(?P<top>\d+)|\s*(?P<percent>%)"
# Stars are counted out of five or out of ten, so without a scale they are no rating.
_RATING = rf"(?P<value>{_NUMBER})(?:{_SCALE}|(?! stars?\b)){_NOT_A_RANGE}"
_ASKED_SCALE = rf"(?: \(0(?:-| to ){TOP}\))?"
_WORD = rf"(?P<value>{'|'.join(_WORDS)})(?=\s*(?:$|[.,;:!(–—-]))"
# A judge that reads another language may answer in it.
_LABELS = "rating|score|grade|verdict|decision|bewertung|puntuación|calificación|оценка|评分|評価"
_I_RATE_IT = (
    r"\bi(?: would| will|['’]d)? (?:rate|give|score) (?:it|this|the)(?: response| answer)?"
    r"(?: as)?(?: an?)?"
)

# Reasoning as Mistral's and OpenAI's open models mark it.
_OTHER_REASONING = re.compile(
    r"(?s)\A(?:\s*\[THINK\].*?(?:\[/THINK\]|\Z)|.*<\|channel\|>final<\|message\|>)"
)
# A text of the prompt that the judge repeats, with its tags.
_QUOTATION = re.compile(r"(?s)<([a-z-]+-[a-z]{8})>.*?(?:</\1>|\Z)")
_DECORATION = re.compile(r"\\boxed|</\w+>|[*_#`$\"“”{}\[\]<>]")
# After these words, a rating in a sentence is not the judge's, or is on another scale.
_HEDGE = re.compile(
    r"\b(?:not|never|cannot|if|unless|asks?|asked|wants?|says?|claims?)\b|n['’]t\b"
    rf"|\bscale (?:of|from) \d ?(?:to|-) ?(?!{TOP}\b)\d"
)


class _Found(NamedTuple):
    """A possible verdict."""

    value: float  # from 0 to 1, unless it is off the scale
    words: str  # of the reply. If a quoted text has them too, the judge only copied them


def read_verdict(reply: str, question: Question, cut_off: bool = False) -> float | None:
    """A reply's verdict from 0 to 1, or None if it has none, or several that differ.

    The clearest form in the reply decides. A verdict that repeats a quoted text is not the judge's.
    """
    answer = _QUOTATION.sub("", _OTHER_REASONING.sub("", answer_of(reply)))
    lines = _lines(answer.rpartition("\n")[0] if cut_off else answer)  # "1" may be half of "10"
    forms = [
        _labelled(lines, question.label.casefold(), question),
        _labelled(lines, _LABELS, question),
        _alone(lines[:1] if cut_off else lines[:1] + lines[-1:], question),
    ]
    if not cut_off:
        forms.append(_in_prose(lines, question))
    for form in forms:
        if (found := set(form)) and (values := _own(found, question)):
            return max(values) if len(values) == 1 and max(values) <= 1 else None
    return None


def _lines(text: str) -> list[str]:
    """The lines that are not blank, in lower case and without Markdown or JSON's punctuation."""
    plain = _DECORATION.sub(" ", unicodedata.normalize("NFKC", text).casefold())
    return [" ".join(line.split()) for line in plain.splitlines() if line.strip()]


def _labelled(lines: list[str], labels: str, question: Question) -> Iterator[_Found]:
    """The verdicts in lines such as "Rating: 8" or "Final score = 8/10, because"."""
    for line in lines:
        for value in _values(question):
            pattern = rf"(?:- )?(?:(?:final|overall|my) )?(?P<said>(?:{labels}){_ASKED_SCALE} ?[:=]? ?{value})"
            if match := re.match(pattern, line):
                yield _Found(_value(match, question), match["said"])


def _alone(lines: list[str], question: Question) -> Iterator[_Found]:
    """The verdicts in lines that hold nothing else, such as "8" or "Yes."."""
    for line in lines:
        for value in _values(question):
            if match := re.fullmatch(rf"{value} ?[.!]?", line):
                yield _Found(_value(match, question), line)


def _in_prose(lines: list[str], question: Question) -> Iterator[_Found]:
    """A verdict that opens or closes an explanation, or a rating that a plain sentence gives."""
    if not lines:
        return
    value = _RATING if question.graded else _WORD
    # "1. The response" opens a list.
    opening = rf"(?!1\. ){value} ?[.,;:!(–—-]" if question.graded else rf"(?:answer ?: )?{value}"
    if match := re.match(opening, lines[0]):
        yield _Found(_value(match, question), lines[0])
    if match := re.search(rf"[.!?] {value}\.?$", lines[-1]):
        yield _Found(_value(match, question), lines[-1])
    patterns = [rf"\b(?:{_LABELS})(?: ?[:=]| is:?| of) ?{value}"]
    if question.graded:
        patterns += [
            rf"{_I_RATE_IT} {value}",
            rf"(?<![\d.,/-])(?=[\d.]+ ?(?:/|out of) ?{TOP}\b){value}",
        ]
    for sentence in (part for line in lines for part in re.split(r"(?<=[.!?;]) ", line)):
        for match in (match for pattern in patterns for match in re.finditer(pattern, sentence)):
            if not _HEDGE.search(sentence, 0, match.start()):
                yield _Found(_value(match, question), match[0])


def _values(question: Question) -> tuple[str, ...]:
    """The patterns of a verdict. Yes and no may stand for a rating, and 1 and 0 for yes and no."""
    return (_RATING, _WORD) if question.graded else (_WORD, rf"(?P<value>[01]){_NOT_A_RANGE}")


def _value(match: re.Match[str], question: Question) -> float:
    if match["value"] in _WORDS:
        return _WORDS[match["value"]]
    number = float(match["value"].replace(",", "."))
    if not question.graded:
        return number
    top = 100 if match["percent"] else float(match["top"] or TOP)
    # 0.8 and 1.0 are low on the scale that was asked for, and high on one from 0 to 1.
    has_scale = match["percent"] or match["top"]
    is_ambiguous = not has_scale and not match["value"].isdigit() and 0 < number <= 1
    return number / top if top and not is_ambiguous else _OFF_THE_SCALE


def _own(found: set[_Found], question: Question) -> set[float]:
    """The values of the verdicts that are not copied from a quoted text.

    A verdict of one word counts as copied only if that word is a whole line of an output.
    """
    quoted = "\n".join(_bare(text) for _, text in question.quotes)
    lines = {_bare(line) for _, text in question.outputs for line in text.splitlines()}

    def is_copied(words: str) -> bool:
        return words in quoted if len(words.split()) > 1 else words in lines

    return {value for value, words in found if not is_copied(_bare(words))}


def _bare(text: str) -> str:
    """A text's words and numbers, each between spaces."""
    words = re.findall(rf"{_NUMBER}(?!\d)|\d+|[^\W\d_]+", " ".join(_lines(text)))
    return f" {' '.join(words)} "
