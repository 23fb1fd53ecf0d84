"""manyref's version, and a digest of everything that computes its values."""

import functools
import hashlib
from pathlib import Path

VERSION = "0.1.0"

_LIBRARIES = ("numpy", "torch", "transformers", "tokenizers")


@functools.cache
def code_digest() -> str:
    """A hash of the package's code and fitted weights, and of the versions of its libraries.

    Cached values are stored under it, so that no change to a value can meet an old entry.
    """
    from importlib import metadata  # slow to import

    digest = hashlib.blake2b(digest_size=16)
    for path in sorted(Path(__file__).parents[1].rglob("*.*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    for library in _LIBRARIES:
        digest.update(metadata.version(library).encode())
    return digest.hexdigest()
