"""All the rows that the English reader learns from, and those that are kept for testing it."""

import functools

from fitting.answers import answers, asking_back, unexpected, well_scored
from fitting.rows import Answer, fold_of
from fitting.weak import long_answers, open_ended, replies

RATED = ("dailydialog", "topical_chat", "comve_explanations")


def adapter_rows() -> list[Answer]:
    """The rows from which the adapter's are chosen."""
    return list(dict.fromkeys([*answers(), *long_answers(), *replies()]))


def english_rows() -> list[Answer]:
    """The heads learn from more rows, since a row costs them far less time."""
    return list(dict.fromkeys([*adapter_rows(), *open_ended(), *unexpected(), *asking_back()]))


@functools.cache
def tested_prompts() -> list[str]:
    """NoveltyBench's prompts in the first two folds, which the adapter never sees."""
    return [source for source in well_scored() if fold_of(source) <= 1]


def is_tested(row: Answer) -> bool:
    """Whether a row is kept from the adapter: it has such a prompt, or is in the first fold."""
    return row.fold == 0 or row.source in tested_prompts()
