"""Files that are not text: Parquet, Excel workbooks and zipped Inspect logs."""

import zipfile
import zlib

from manyref.data.content import Content
from manyref.data.formats.inspect_logs import zipped_log
from manyref.data.formats.records import ReadOptions, Records
from manyref.runtime.errors import InputError, require_extra


def binary_records(content: Content, options: ReadOptions) -> Records:
    """The rows of a Parquet file, of an Inspect log, or of a workbook's one table."""
    faults: tuple[type[Exception], ...] = (zipfile.BadZipFile, zlib.error, OSError)
    try:
        if content.read(2) == b"PK" and (log := zipped_log(content)):
            return log
        require_extra("tables", "pyarrow", "fastexcel")
        from manyref.data.formats import parquet, workbooks

        faults += workbooks.FAULTS
        if content.read(4) == b"PAR1":
            return Records(content.name, "Parquet", parquet.rows(content), "row")
        return workbooks.workbook_records(content, options)
    except faults as error:
        raise InputError(
            f"{content.name} is damaged or of another format. Export it again."
        ) from error
