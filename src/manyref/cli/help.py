"""What `--help` shows: plain names for values, options under headings, and examples."""

import re
from typing import Any

from typer import Typer
from typer.core import TyperCommand

EXAMPLES = {
    "score": [
        "score answers.jsonl --report report.html",
        "score old.jsonl new.jsonl --baseline old --fail-if-worse overall",
        "score outputs.txt -r references.txt -m corpus-bleu -m rougeL",
    ],
    "inspect": ["inspect answers.jsonl", "inspect outputs.txt -r references.txt --json"],
    "metrics": ["metrics", "metrics self-bleu"],
    "explain": ['explain "The sun is cold." -r "The sun is hot."'],
    "rerank": ["rerank answers.jsonl -k 3 -o best.jsonl"],
    "pairs": [
        "pairs answers.jsonl -o pairs.jsonl",
        "pairs sums.jsonl --quality correct -o pairs.jsonl",
    ],
    "meta": ["meta rated.jsonl -m quality -m rougeL", "meta summeval -m bartscore"],
    "generate": [
        "generate MODEL prompts.txt -k 5 --temperature 0.5 --temperature 1 -o sweep.jsonl",
        "generate MODEL prompts.txt -k 5 --url http://127.0.0.1:8000/v1 -o answers.jsonl",
    ],
    "train": ["train train.jsonl --dev dev.jsonl --out run"],
    "playground": ["playground"],
    "study compare": ["study compare answers.jsonl --out study"],
    "study prepare": ["study prepare samples.jsonl --out study"],
    "study serve": ["study serve study"],
    "study report": ["study report study"],
    "study fit": ["study fit study"],
    "study export": ["study export study"],
    "study simulate": ["study simulate study --out rehearsal --prefer my-model"],
    "data get": ["data get summeval comve --out data"],
}
_VALUES = {"int": "N", "float": "NUMBER", "path": "PATH"}
_TYPE = re.compile(r" ?<(?:list\[)?(\w+)(?: range)?\]?>")  # typer writes a type as <list[int]>


class _Command(TyperCommand):
    """A command with plain help. Typer's contexts and formatters are private classes, so they are `Any`."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [re.sub("[{}]", "", piece).upper() for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if (record := parameter.get_help_record(ctx)) is None:
                continue
            name, text = record
            if parameter.param_type_name == "argument":
                sections["Arguments"].append((_TYPE.sub("", name).upper(), text))
            else:
                name = _TYPE.sub(lambda found: " " + _VALUES.get(found[1].lower(), "TEXT"), name)
                heading = getattr(parameter, "rich_help_panel", None) or "Options"
                sections.setdefault(heading, []).append((name, _ranges_in_words(text)))
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        if examples := EXAMPLES.get(ctx.command_path.partition(" ")[2]):
            with formatter.section("Examples"):
                formatter.write("".join(f"  manyref {example}\n" for example in examples))


def _ranges_in_words(text: str) -> str:
    """Spell out the ranges that typer writes as 2<=x<=8 or x>=1."""
    return re.sub(r"([\d.]+)<=x<=", r"from \1 to ", text).replace("x>=", "at least ")


def use_plain_help(app: Typer) -> None:
    """Give every command that has been added to `app`, or to its groups, this help."""
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            use_plain_help(group.typer_instance)
