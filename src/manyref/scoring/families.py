"""Every metric's name without its options, and the recipe that it stands for."""

import re
from collections.abc import Callable

from manyref.alikeness.content import ContentAlikeness
from manyref.alikeness.entailment import SecondOpinion
from manyref.alikeness.judged import JudgedSameness
from manyref.judging.judge import Judge
from manyref.metrics.base import Metric
from manyref.metrics.compression import Compression
from manyref.metrics.corpus import Corpus, CorpusSelf
from manyref.metrics.counts import Distinct, Entropy
from manyref.metrics.diversity import Diversity
from manyref.metrics.modes import JudgedModes, Modes
from manyref.metrics.overall import Overall
from manyref.metrics.qualities import Best, First, Mean
from manyref.metrics.reductions import Coverage, SelfSimilarity
from manyref.metrics.right_answers import Majority, PassAtK
from manyref.metrics.vendi import Vendi
from manyref.quality.accuracy import Accuracy
from manyref.quality.closeness import Closeness
from manyref.quality.column import Column
from manyref.quality.correct import Correct
from manyref.quality.function import FunctionQuality
from manyref.quality.judged import Judged
from manyref.quality.matcher import Matcher
from manyref.quality.reader import Reader
from manyref.quality.recommended import Sensible
from manyref.quality.reward import Reward
from manyref.runtime.errors import InputError, suggest
from manyref.scoring.recipe import IfReferences, Recipe
from manyref.similarity.base import Against, Similarity
from manyref.similarity.custom import Custom, Function, second_text
from manyref.similarity.registry import BUILT_IN

MAX_ORDER = 20

QUALITY = Recipe(Sensible, {"label": "quality", "reading": Recipe(Reader)})
ACCURACY = Recipe(Accuracy, {"label": "accuracy", "sensible": QUALITY, "matcher": Recipe(Matcher)})
ALIKENESS = Recipe(ContentAlikeness, {"second_opinion": Recipe(SecondOpinion)})
CORRECT = Recipe(Correct, {"label": "correct"})
_USUAL_QUALITY = Recipe(IfReferences, {"given": ACCURACY, "otherwise": QUALITY})

# A quality Q is a metric in each of its forms. So is a similarity X, which has further forms.
QUALITIES = {"quality": QUALITY, "accuracy": ACCURACY, "correct": CORRECT, "column": Recipe(Column)}
QUALITIES |= {"judge": Recipe(Judged, {"judge": Recipe(Judge)}), "reward": Recipe(Reward)}
QUALITY_FORMS: dict[str, type[Metric]] = {"": Mean, "best-": Best, "first-": First}
SIMILARITY_FORMS: dict[str, type[Metric]] = {
    "coverage-": Coverage,
    "self-": SelfSimilarity,
    "vendi-": Vendi,
    "corpus-": Corpus,
    "corpus-self-": CorpusSelf,
}
# Metrics of a whole set, which have one form.
SET_METRICS = {
    "diversity": Recipe(Diversity, {"alikeness": ALIKENESS}),
    "modes": Recipe(Modes, {"quality": QUALITY, "sameness": ALIKENESS}),
    "overall": Recipe(Overall, {"quality": _USUAL_QUALITY, "alikeness": ALIKENESS}),
    "compression": Recipe(Compression),
    "majority": Recipe(Majority, {"quality": CORRECT}),
}
RECOMMENDED = ("quality", "accuracy", "diversity", "modes", "overall")


def _count(cls: type[Distinct | Entropy], pooled: bool) -> Callable[[int], Recipe]:
    def recipe(order: int) -> Recipe:
        if not 1 <= order <= MAX_ORDER:
            raise InputError(f"the order must be from 1 to {MAX_ORDER}.")
        return Recipe(cls, {"order": order, "pooled": pooled})

    return recipe


def _pass_at(k: int) -> Recipe:
    if k < 1:
        raise InputError("K is the number of outputs drawn, so it must be at least 1.")
    return Recipe(PassAtK, {"k": k, "quality": CORRECT})


# Metrics whose name ends in a number, by what comes before it.
NUMBERED: dict[str, Callable[[int], Recipe]] = {
    "distinct-": _count(Distinct, pooled=False),
    "entropy-": _count(Entropy, pooled=False),
    "corpus-distinct-": _count(Distinct, pooled=True),
    "corpus-entropy-": _count(Entropy, pooled=True),
    "pass@": _pass_at,
}
_OTHER_WORDS = {"oracle-": "best-", "max-": "best-", "top1-": "first-", "top-1-": "first-"}
_RESERVED = ("accuracy", "diversity", "overall", "self", "coverage", "vendi", "corpus", "column")
_REPLACEABLE = {"cider"}  # programs registered their own before this one was built in

registered: dict[str, Recipe] = {}  # the user's own similarities and qualities


def register(
    name: str,
    function: Function,
    *,
    floor: float = 0.0,
    ceiling: float = 1.0,
    symmetric: bool = False,
    against: Against | None = None,
) -> None:
    """Give a function a name, which then works wherever a built-in one does.

    `function(output, reference)` is a similarity, with `self-name` and the other forms.
    `function(output)` is a quality. Either may take `source`, and a quality `references`.
    """
    taken = {known.lower() for known in (*BUILT_IN, *_RESERVED)} - _REPLACEABLE
    if not re.fullmatch(r"[A-Za-z_]\w*", name) or name.lower() in taken:
        raise InputError(f"{name!r} cannot name a metric. Use a new word of letters and digits.")
    recipe = function_recipe(function, against).with_fields(
        call=function, floor=floor, ceiling=ceiling
    )
    recipe = recipe.with_defaults({"symmetric": symmetric})
    recipe.cls(**recipe.fields)  # refuses a bad range now
    registered[name] = recipe


def function_recipe(function: Function, against: Against | None = None) -> Recipe:
    """The recipe of a similarity or of a quality, whichever the function's parameters show it to be.

    The caller still has to put the function into the recipe.
    """
    target = against or second_text(function)
    return Recipe(Custom, {"against": target}) if target else Recipe(FunctionQuality)


def scorers() -> dict[str, Recipe]:
    """Every quality and similarity, by name. A user's own replaces a built-in one of that name."""
    return QUALITIES | {name: Recipe(cls) for name, cls in BUILT_IN.items()} | registered


def is_similarity(recipe: Recipe) -> bool:
    """Whether a recipe describes a similarity, and not a quality."""
    return issubclass(recipe.cls, Similarity)


def in_form(prefix: str, name: str, recipe: Recipe) -> Recipe:
    """The metric that a prefix, such as "best-" or "self-", makes of a quality or similarity."""
    label = prefix + name
    if prefix in QUALITY_FORMS:  # a similarity is a quality through an output's closest reference
        quality = Recipe(Closeness, {"similarity": recipe}) if is_similarity(recipe) else recipe
        quality = quality.with_fields(label=name)
        return Recipe(QUALITY_FORMS[prefix], {"label": label, "quality": quality})
    if not is_similarity(recipe):
        raise InputError(f"{name} scores one output and not a pair, so it has no form {prefix}.")
    return Recipe(SIMILARITY_FORMS[prefix], {"label": label, "similarity": recipe})


def with_judge(recipe: Recipe) -> Recipe:
    """Make `modes` ask a judge which answers are the same. Any other metric stays as it is."""
    if recipe.cls is not Modes:
        return recipe
    sameness = Recipe(JudgedSameness, {"judge": Recipe(Judge)})
    return Recipe(JudgedModes, {**recipe.fields, "sameness": sameness})


def split_form(name: str) -> tuple[str, str | None]:
    """Split a name, in any case, into a prefix such as "self-" and a known quality or similarity.

    The prefix may be empty. The second part is None if no quality or similarity has that name.
    """
    prefix = max(filter(name.lower().startswith, [*QUALITY_FORMS, *SIMILARITY_FORMS]), key=len)
    known = {known.lower(): known for known in scorers()}
    return prefix, known.get(name.lower().removeprefix(prefix))


def family_of(name: str) -> Recipe:
    """The recipe of the metric that a name without options stands for, in any letter case."""
    prefix, scorer = split_form(name)
    if scorer:
        return in_form(prefix, scorer, scorers()[scorer])
    if name.lower() in SET_METRICS:
        return SET_METRICS[name.lower()].with_fields(label=name.lower())
    found = re.fullmatch(r"(\D+)(\d{1,9})", name.lower())
    if found and found[1] in NUMBERED:
        return NUMBERED[found[1]](int(found[2])).with_fields(label=found[0])
    raise InputError(f"unknown metric.{_suggestion(name)} `manyref metrics` lists them all.")


def _suggestion(name: str) -> str:
    names = [*SET_METRICS, *(f"{start}2" for start in NUMBERED)]
    for scorer, recipe in scorers().items():
        forms = [*QUALITY_FORMS, *SIMILARITY_FORMS] if is_similarity(recipe) else QUALITY_FORMS
        names += [prefix + scorer for prefix in forms]
    for theirs, ours in _OTHER_WORDS.items():
        if name.lower().replace("_", "-").startswith(theirs):
            return suggest(ours + name[len(theirs) :], names)
    return suggest(name, names)
