"""A quality that works until it is stopped. Its output names a folder, in which it leaves word."""

import time
from pathlib import Path

from manyref.runtime import progress


def quality(output):
    Path(output, "started").touch()
    try:
        with progress.task("Working", 6000) as advance:
            for _ in range(6000):
                time.sleep(0.01)
                advance(1)
    except BaseException:
        Path(output, "stopped").touch()
        raise
    return 0.0
