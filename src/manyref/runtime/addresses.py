"""Checking a server's address. It is shown and stored with results, so it must hold no secret."""

import ipaddress
import re
from urllib.parse import urlsplit

from manyref.runtime.errors import InputError

_EXAMPLE = "http://127.0.0.1:8000/v1"
_ADDRESS = re.compile(r"(://|\burl\s*=\s*(?!\s*[\"']?\w+://))(\S*@)?([^?#\s]*)([?#]\S*)?", re.I)
# "key=value" is how a message spells the form of an option.
_KEY = re.compile(
    r"((?:api[_-]?key|\bkey|\btoken|password)\s*=\s*)(?!value\b)[^\s,]*[^\s,'\":]", re.I
)


def base_url(typed: str) -> str:
    """The base URL of an OpenAI-compatible API, in a standard spelling. An error never quotes the URL."""
    if any(sign in typed for sign in "@?#"):
        raise InputError(
            "the url holds a name, a password or a query, which would be shown with the results. "
            "Give the url without it, and put the key in OPENAI_API_KEY."
        )
    try:
        parts = urlsplit(typed.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:  # a port that is no number, or an unclosed bracket
        valid = False
    if not valid or not typed.isprintable() or " " in typed.strip():
        raise InputError(f"the url is not a web address. Give the API's base, such as {_EXAMPLE}.")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def is_loopback(url: str) -> bool:
    """Whether an address names this machine."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def without_credentials(text: str) -> str:
    """Hide the user name, password and query of each address in a text, and any value after "key="."""

    def hidden(found: re.Match[str]) -> str:
        start, login, place, query = found.groups()
        return f"{start}{'***@' if login else ''}{place}{'?***' if query else ''}"

    return _KEY.sub(r"\1***", _ADDRESS.sub(hidden, text))
