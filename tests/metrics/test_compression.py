import gzip

from hypothesis import given
from hypothesis import strategies as st

import manyref

SETS = st.lists(st.text("ab é", min_size=1, max_size=40).filter(str.strip), min_size=1, max_size=5)


def compression(outputs):
    return manyref.score([outputs], metrics=["compression"])["compression"].value


def test_it_is_bytes_over_gzipped_bytes():
    joined = "café au lait thé vert".encode()
    assert compression(["thé vert", "café au lait"]) == len(joined) / len(gzip.compress(joined))


def test_repeats_rank_behind():
    varied = ["The ferry leaves at noon.", "We sell warm bread here.", "Snow fell all night long."]
    assert compression(varied) < compression(varied[:1] * 3)
    assert not manyref.score([varied], metrics=["compression"])["compression"].higher_is_better


@given(SETS)
def test_order_does_not_matter_and_a_blank_never_helps(outputs):
    value = compression(outputs)
    assert compression(outputs[::-1]) == value
    repeated = max(compression([*outputs, text]) for text in outputs)
    assert compression(["", ""]) > compression([*outputs, ""]) >= max(value, repeated)
