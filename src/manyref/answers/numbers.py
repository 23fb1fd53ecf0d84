"""Numbers as people write them: 1,200.50, 3/4, 2 1/2, 50%, $18, 1.2 million, eighteen, 5 km."""

import re
from fractions import Fraction
from typing import NamedTuple

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_NAMED = {word: n for n, word in enumerate(_SMALL)} | {w: 10 * n for n, w in enumerate(_TENS, 2)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES["trillion"] = 10**12
_ORDINALS = "third fourth fifth sixth seventh eighth ninth tenth".split()
_PARTS = {"half": 2, "quarter": 4} | {word: n for n, word in enumerate(_ORDINALS, 3)}

# Each line spells one unit in several ways, in the singular.
_SPELLINGS = """\
dollar $ usd
euro € eur
pound £ lb gbp
cent ¢
% percent
degree ° deg
km kilometer kilometre
m meter metre
cm centimeter centimetre
mm millimeter millimetre
mile mi
foot feet ft
inch inche
kg kilogram
g gram
liter litre
ml milliliter millilitre
hour hr h
minute min
second sec
day
week
month
year yr"""
_UNITS = {word: line.split()[0] for line in _SPELLINGS.splitlines() for word in line.split()}
_UNIT_SYMBOLS = frozenset("AJKLNVW")  # after a space, these are units and no variables
# After a number, these words make it another number, a bound or a guess. They are no units.
_NO_UNITS = frozenset(
    "or and to not no is are was plus minus time over squared cubed factorial pi sqrt root half "
    "halve third quarter fourth fifth sixth seventh eighth ninth tenth hundredth maybe perhap "
    "wrong incorrect sin cos tan log ln".split()
)

_NAME = rf"(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_SMALL[1:10])})\b)?|{'|'.join(_SMALL[::-1])}"
_SCALE = "|".join(_SCALES)
# Patterns for other modules to build on.
SPELLED = rf"(?:{_NAME})\b(?: (?:{_SCALE})\b(?:(?: and)? (?:{_NAME})\b)?){{0,6}}"
SPELLED_FRACTION = (
    rf"(?:(?:{_NAME}) and an? (?:half|third|quarter)|(?:{_NAME})[- ](?:{'|'.join(_PARTS)})s?"
    r"|(?:a )?half(?! of| as))\b"
)
MEASURE = rf"(?:{_SCALE}|{'|'.join(word for word in _UNITS if word.isalpha())})s?\b"

_NUMBER = re.compile(
    rf"""(?P<sign>[-+]|minus\ |negative\ )?\ ?(?P<currency>[$€£¥₹])?\ ?(?P<late_sign>-)?
    (?:
        (?:(?P<whole>\d+)(?:\ |(?=\\)))?
        (?:(?P<top>\d+)\ ?/\ ?(?P<bottom>\d+)|\\frac\{{(?P<over>-?\d+)\}}\{{(?P<under>\d+)\}})
      | (?P<decimal>(?:[1-9]\d{{0,2}}(?:,\d{{3}})+|[1-9]\d{{0,2}}(?:\ \d{{3}})+|\d+)(?:\.\d+)?|\.\d+)
        (?:(?:e|\ ?(?:\\times|\\cdot|[×x*])\ ?10\^\{{?)(?P<exponent>[-+]?\d{{1,3}})\}}?)?
      | (?P<spelled_fraction>(?-x:{SPELLED_FRACTION}))
      | (?P<spelled>(?-x:{SPELLED}))
    )
    (?:\ (?P<scale>{_SCALE})\b)?
    (?P<unit>\ ?[%°$€£¢][CF]?|(?:\ ?(?:[kcm]m|kg|ml)\b|\ [^\W\d_]+)(?:[ /·][^\W\d_]+){{0,2}})?
    (?(unit)(?:\^\{{?[23]\}}?)?)""",
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST = 400  # characters in a number and its unit
_PLACES = 6  # decimals at which 0.333333 is a third, as in math-verify
_ROUNDING = Fraction(1, 10_000)  # the largest share of a number that such rounding may change
_ROUGHLY = Fraction(1, 20)  # the same, for a number that is given as an approximation


class Number(NamedTuple):
    """An exact amount, and the words of its unit if it has one."""

    amount: Fraction
    unit: frozenset[str] = frozenset()

    def equals(self, other: "Number") -> bool:
        """Whether two numbers are equal. A missing unit matches any, and 50% equals both 50 and 0.5."""
        if self.unit and other.unit:
            return bool(self.unit & other.unit) and _close(self.amount, other.amount)
        return any(_close(a, b) for a in self._amounts() for b in other._amounts())

    def is_near(self, exact: "Number") -> bool:
        """Whether this number could be a rounding of an exact one, as 0.67 and 67% are of 2/3."""
        return any(abs(a - exact.amount) <= abs(exact.amount) * _ROUGHLY for a in self._amounts())

    def _amounts(self) -> list[Fraction]:
        return [self.amount, self.amount / 100] if "%" in self.unit else [self.amount]


def read_number(text: str) -> Number | None:
    """The number that a plain text is, if it is nothing more than a number and its unit."""
    found = _NUMBER.fullmatch(text) if len(text) <= _LONGEST else None
    if not found:
        return None
    words = re.findall(r"[^\W\d_]+|[%°$€£¢]", (found["unit"] or "").lower())
    words = [word.removesuffix("s") if len(word) > 2 else word for word in words]
    if words and not _is_unit(found["unit"], words):
        return None
    try:
        amount = _amount(found) * _SCALES.get((found["scale"] or "").lower(), 1)
    except ZeroDivisionError:
        return None
    if found["late_sign"] or found["sign"] not in (None, "+"):
        amount = -amount
    unit = filter(None, [found["currency"], *words])
    return Number(amount, frozenset(_UNITS.get(word, word) for word in unit))


def _is_unit(written: str, words: list[str]) -> bool:
    """Whether what follows a number is its unit. `words` has it in lower case and the singular."""
    if _NO_UNITS.intersection(words) or _NAMED.keys() & words:
        return False
    if words[0] in _UNITS or written.strip() in _UNIT_SYMBOLS:
        return True
    is_variable = len(words[0]) == 1 and words[0].isascii()
    is_name = written.strip()[:2].istitle()  # as in 12 Angry Men, or 5 June
    return not is_variable and not is_name


def _amount(found: re.Match[str]) -> Fraction:
    if found["decimal"]:
        digits = re.sub("[, ]", "", found["decimal"])
        return Fraction(digits) * Fraction(10) ** int(found["exponent"] or 0)
    if found["spelled_fraction"]:
        return _spelled_fraction(found["spelled_fraction"].casefold())
    if found["spelled"]:
        return Fraction(_spelled_amount(found["spelled"]))
    part = Fraction(int(found["top"] or found["over"]), int(found["bottom"] or found["under"]))
    return int(found["whole"] or 0) + part


def _spelled_fraction(spelled: str) -> Fraction:
    """The amount of "two thirds", "a half" or "three and a half"."""
    whole, _, fraction = spelled.rpartition(" and ")
    *count, part = re.split("[- ]", fraction)
    parts = 1 if count in ([], ["a"], ["an"]) else _spelled_amount(" ".join(count))
    return _spelled_amount(whole) + Fraction(parts, _PARTS[part.removesuffix("s")])


def _spelled_amount(spelled: str) -> int:
    total = group = 0
    for word in re.findall(r"\w+", spelled.casefold()):
        if word not in _SCALES:
            group += _NAMED.get(word, 0)
        elif _SCALES[word] < _SCALES["thousand"]:
            group *= _SCALES[word]
        else:
            total, group = total + group * _SCALES[word], 0
    return total + group


def _close(a: Fraction, b: Fraction) -> bool:
    """Whether two amounts are equal, but for rounding at the sixth decimal."""
    return a == b or (round(a, _PLACES) == round(b, _PLACES) and abs(a - b) < abs(a) * _ROUNDING)
