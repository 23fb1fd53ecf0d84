"""Which of the numbers, letters, or yeses and noes in some prose is its conclusion."""

import re

from manyref.answers.hedges import chain, is_denied, lists, offers
from manyref.answers.marks import Span, around
from manyref.answers.mentions import Kind, mentions
from manyref.answers.replies import restates
from manyref.answers.values import value_of

_SENTENCE_END = re.compile(r"[.!?][*\"”)]*\s|[\n。]")
# What follows an answer, and holds no other: its explanation, a check, or a closing remark.
_AFTERWORD = re.compile(
    r"\n[\s#*(]{0,8}(?:explanation|reasoning|note|check|verification|to (?:check|verify))\b"
    r"|\(note\b|\b(?:let me know|would you like|feel free|confidence:|I(?:['’]m| am) \S+ (?:sure|confident))",
    re.IGNORECASE,
)
_DECORATION = " \t\r\n*_#>-•`\"'.!:()"
_PLAIN_LETTER = re.compile(r"[A-J][ *]")
_LINE_END = re.compile(r"\n")
_BULLET = re.compile(r"[-*•\s]*(?:\d+[.)] )?[*_]*")
# Words that lead up to a result.
_RESULT = re.compile(
    r"[=≈]|\b(?:so|therefore|thus|hence|leav(?:es|ing)|giv(?:es|ing)|should be)\b", re.I
)
# Words after which a sentence's further numbers only qualify its result.
_ASIDE = re.compile(
    r"\(|\b(?:because|since|after|when|if|which|out of|in(?! \d{4}\b)|for|per|over|from|by \w+ing)\b"
)
_CALCULATES = re.compile(
    r"[=×*+]\s*\$?\d|\b(?:so|therefore|thus|hence|actually|wait|times|plus|multipl\w+|total|"
    r"altogether|makes|that(?:['’]s| is))\b",
    re.IGNORECASE,
)
# Signs that a later number disputes an earlier one, and does not just add a fact.
_DISPUTES = re.compile(
    r"\b(?:really|truth|instead|think|thought|believed?|might|maybe|no,|it (?:has|is) \d+\.)", re.I
)
_EXPLAINS = re.compile(
    r"[\s*#]*Here(?:['’]s| is) (?:how(?! to| we can)|why(?!.{0,20}(?:wrong|incorrect))|the breakdown)"
)
_UNIT = re.compile(r" [a-z]+\b")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_REASON = re.compile(r"[(,;]|\b(?:because|since|as)\b")
_CLAUSE_END = re.compile(r"[.!?][*\"”)]*\s|[\n。;]|\b(?:but|while|whereas|although|though)\b")
# Words that show a clause to choose an option, and not just to discuss it.
_VERDICT = re.compile(
    r"\b(?:so|therefore|thus|hence|correct|right|best|choose|pick|select|go with|say|leaves)\b|[✅✓✔]",
    re.IGNORECASE,
)
# What follows the B of "B is tempting", which a later verdict can overrule.
_IS_DISCUSSED = re.compile(r"\** (?:is|seems|looks|sounds) (?!(?:the )?(?:correct|right|best)\b)")


def conclusion(text: str, kind: Kind, source: str, stated: bool) -> list[Span]:
    """The answer that a text settles on, with any others that it offers beside it.

    A `stated` text follows a label such as "Answer:", so what it starts with is the answer.
    """
    found = mentions(text, kind)
    afterword = _AFTERWORD.search(text)
    if afterword and found and found[0].start < afterword.start():
        found = [span for span in found if span.start < afterword.start()]
    candidates = [span for span in found if not is_denied(text, span)]
    if not candidates:
        return []
    verdicts = [] if kind == "math" else [span for span in candidates if _is_chosen(text, span)]
    is_overruled = verdicts and not stated and _IS_DISCUSSED.match(text, candidates[0].end)
    if _opens_with(text, candidates, kind, stated) and not is_overruled:
        chosen = candidates[0]
    elif kind == "math":
        chosen = _result(text, candidates, source)
    elif verdicts:
        ticked = [span for span in verdicts if _starts_line(text, span)]
        if verdicts[-1] in ticked and len({span.text for span in ticked}) > 1:
            return ticked
        chosen = verdicts[-1]
    else:
        return candidates
    return chain(text, candidates, candidates.index(chosen), _side_by_side)


def _opens_with(text: str, candidates: list[Span], kind: Kind, stated: bool) -> bool:
    """Whether the answer comes first, and what follows only explains it."""
    first = candidates[0]
    if text[: first.start].strip(_DECORATION):
        return False
    rest = text[first.end : _sentence(text, first).end]
    if kind == "math":
        if stated:  # "9 eggs at $2 = $18" starts with its working
            return "=" not in _REASON.split(rest)[0]
        beside = _REASON.split(rest)[0].strip(_DECORATION)
        is_unit = beside.isalpha() and not _RESULT.search(text)  # "72 clips. She sold 48 in April."
        return "=" not in first.text and (not beside or is_unit)
    return kind != "choice" or not _opens_a_list(text, candidates)


def _opens_a_list(text: str, letters: list[Span]) -> bool:
    """Whether the first letter only opens a walk through the options, with a line for each."""
    following = [letter for letter in letters[1:] if _starts_line(text, letter)]
    return bool(following) and following[0].text.upper() != "A"  # else the walk starts there


def _is_chosen(text: str, span: Span) -> bool:
    """Whether a letter's clause chooses it. For an item such as "C. Nice", its whole line counts."""
    is_item = _starts_line(text, span) and not _PLAIN_LETTER.match(text, span.start)
    return bool(_VERDICT.search(around(text, span, _LINE_END if is_item else _CLAUSE_END).text))


def _result(text: str, candidates: list[Span], source: str) -> Span:
    """The number that a reply gives as its result, which is usually in its last sentence with one."""
    bold = [span for span in candidates if _is_bold(text, span)]
    opening = _sentence(text, candidates[0])
    if opening.start == 0 and not opening.text.rstrip().endswith("?"):
        if len(bold) == 1 and bold[0].end <= opening.end:
            return bold[0]
        stated = _not_given([span for span in candidates if span.end <= opening.end], source)
        if len(stated) == 1 and "=" not in opening.text and _EXPLAINS.match(text, opening.end):
            return stated[0]
    candidates = _without_remarks(text, candidates, source)
    sentence = _sentence(text, candidates[-1])
    left = [span for span in candidates if span.start >= sentence.start]
    left = [span for span in left if span in bold] or left
    if reason := re.compile(r"\b(?:because|since)\b").search(text, left[0].end, sentence.end):
        left = [span for span in left if span.end <= reason.start()]
    if results := list(_RESULT.finditer(text, sentence.start, left[-1].end)):
        left = [span for span in left if span.end > results[-1].start()]
        if "=" in results[-1][0]:
            return left[0]
    if len(left) > 1:
        left = _not_given(left, source) or left
    if aside := _ASIDE.search(text, left[0].end, sentence.end):
        left = [span for span in left if span.end <= aside.start()]
    return left[-1]


def _not_given(numbers: list[Span], source: str) -> list[Span]:
    """Those of some numbers that the question does not have."""
    given = {_amount(span) for span in mentions(source, "math")}
    return [span for span in numbers if _amount(span) not in given]


def _without_remarks(text: str, numbers: list[Span], source: str) -> list[Span]:
    """The numbers up to the last sentence that restates the question, if the rest only add facts.

    "A spider has 8 legs. Insects have 6." answers with 8. A reply that calculates keeps them all.
    """
    if len(mentions(source, "math")) > 1 or _CALCULATES.search(text) or _DISPUTES.search(text):
        return numbers
    if re.search(r"(?i)\bhow (?:many|much|long|old|tall|far)\b", source):
        numbers = [span for span in numbers if not _is_year(text, span)] or numbers
    sentence_start = len(text)
    for place, span in reversed(list(enumerate(numbers))):
        if span.start < sentence_start:
            sentence_start, _, sentence = _sentence(text, span)
            if restates(sentence, source):
                return numbers[: place + 1]
    return numbers


def _is_year(text: str, span: Span) -> bool:
    return bool(_YEAR.fullmatch(span.text)) and text.endswith(
        (" in ", " of ", "In ", "since "), 0, span.start
    )


def _side_by_side(text: str, first: Span, second: Span) -> bool:
    """Whether two answers are alternatives or items of a list, and not steps of some working."""
    if offers(text, first, second):
        return True
    if _SENTENCE_END.search(text, first.end, second.start):  # "31 apples. 32 apples." is a list too
        first, second = _with_unit(text, first), _with_unit(text, second)
    if not lists(text, first, second) or _is_working(first) or _is_working(second):
        return False
    between = text[first.end : second.start]
    if _SENTENCE_END.search(between):
        return _stands_alone(text, first) and _stands_alone(text, second)
    # As in "On day 3, 31 are left".
    opens_clause = between.strip() == "," and re.match(r" (?!or|and)[a-z]", text[second.end :])
    opens_remark = between.count("(") > between.count(")")  # as in "31 (36 - 5)"
    return not opens_clause and not opens_remark


def _with_unit(text: str, span: Span) -> Span:
    unit = _UNIT.match(text, span.end)
    return span._replace(end=unit.end()) if unit else span


def _is_working(span: Span) -> bool:
    """Whether a span is a step of a calculation, such as "36 - 5 = 31"."""
    return bool(re.search(r"\d.*=", span.text))


def _amount(span: Span) -> object:
    value = value_of(span.text)
    return value.number.amount if value.number else value.key


def _is_bold(text: str, span: Span) -> bool:
    after = re.match(r"(?: [a-z]+){0,3}\.?\*\*", text[span.end : span.end + 50])
    return text.endswith("**", 0, span.start) and after is not None


def _starts_line(text: str, span: Span) -> bool:
    return bool(_BULLET.fullmatch(text, text.rfind("\n", 0, span.start) + 1, span.start))


def _stands_alone(text: str, span: Span) -> bool:
    """Whether a span is all that its sentence says."""
    sentence = _sentence(text, span)
    around = text[sentence.start : span.start] + text[span.end : sentence.end]
    return "=" not in span.text and not around.strip(_DECORATION + ",?")


def _sentence(text: str, span: Span) -> Span:
    return around(text, span, _SENTENCE_END)
