"""Reading Parquet files. A file's size is checked before it is unpacked."""

from collections.abc import Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq

from manyref.data.content import Content, Record

_BATCH = 256  # rows


def rows(content: Content) -> Iterator[Record]:
    """The rows of a Parquet file, once the whole file has passed the checks."""
    file = pq.ParquetFile(pa.BufferReader(content.read()))
    groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
    content.check_rows(file.metadata.num_rows)
    content.check_size(sum(group.total_byte_size for group in groups), content.size)

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in file.iter_batches(_BATCH):
            yield pa.record_batch(list(map(_plain, batch.columns)), batch.schema.names)

    size = 0
    for batch in batches():  # a text that is stored once may stand in many rows, and counts in each
        batch.validate(full=True)
        content.check_size(size := size + batch.nbytes)
    return enumerate(chain.from_iterable(batch.to_pylist() for batch in batches()), 1)


def _plain(column: pa.Array) -> pa.Array:
    """A column with categories as their values, and times as text, since Python's hold no nanoseconds."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    return column.cast(pa.string()) if pa.types.is_temporal(column.type) else column
