"""`python -m benchmarks.fingerprints MODEL...` adds hub models to those that manyref recognises."""

import json
import sys
from pathlib import Path

from manyref.models.loading import identity
from manyref.models.loading.hub import locate

if __name__ == "__main__":
    path = Path(identity.__file__).with_name("fingerprints.json")
    for name in sys.argv[1:]:
        known = json.loads(path.read_text())
        known[identity.short_name(name)] = identity.fingerprint(locate(name))
        path.write_text(json.dumps(known, indent=2, sort_keys=True) + "\n")
