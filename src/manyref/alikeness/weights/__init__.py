"""The fitted weights of the alikeness, which `python -m fitting.alikeness` writes."""

from pathlib import Path


def fitted_file(name: str) -> Path:
    """Return the file that holds the weights with this name."""
    return Path(__file__).with_name(f"{name}.safetensors")
