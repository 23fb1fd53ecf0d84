"""Print pip constraints that hold each dependency at the lowest version that pyproject.toml allows.

A lower bound must therefore name a real release, which installs beside all the others.
With --extras, print the names of the users' extras instead.
"""

import re
import sys
import tomllib
from pathlib import Path


def pinned(requirement: str) -> str:
    """Turn "name>=1.2,<2" into "name==1.2"."""
    specifier, semicolon, marker = requirement.partition(";")
    bound = re.match(r"([\w.-]+).*?[>=~]=\s*([\w.]+)", specifier)
    if not bound:
        sys.exit(f"pyproject.toml gives no lowest version for {requirement}")
    return f"{bound[1]}=={bound[2]}{semicolon}{marker}"


project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = {name: each for name, each in project["optional-dependencies"].items() if name != "dev"}
if "--extras" in sys.argv:
    print(",".join(extras))
else:
    for requirements in (project["dependencies"], *extras.values()):
        for requirement in requirements:
            if not requirement.startswith("manyref["):
                print(pinned(requirement))
