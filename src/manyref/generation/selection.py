"""What follows each epoch: decoding and scoring the dev set, and keeping the best checkpoints."""

import errno
import heapq
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from manyref.data.example import Example
from manyref.data.reader import read_table
from manyref.generation.local import write_outputs
from manyref.models.generators.base import Generator
from manyref.models.generators.load import load_generator
from manyref.models.generators.strategy import Strategy
from manyref.models.generators.vae import Vae
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import locate
from manyref.models.store import Models
from manyref.report.comparison import export
from manyref.runtime.errors import InputError
from manyref.runtime.files import write_json, write_jsonl
from manyref.scoring.scorer import Scorer
from manyref.scoring.settings import start_run
from manyref.tradeoff.comparing import compare
from manyref.tradeoff.decision import merit
from manyref.tradeoff.results import Comparison

FORMAT = 1  # the version of a run's folder
LINKS = {"overall": "best", "accuracy": "most-accurate", "diversity": "most-diverse"}
_MEASURED_REFERENCES = 100  # only this many of the longest references are tokenised
_SPARE_ROOM = 1.5  # an output may be this many times as long as the longest reference
_LEAST_ROOM = 32  # tokens


class Selection:
    """Keeps the checkpoints, the dev outputs, report.html and summary.json of one run's folder.

    Unless `max_tokens` is given, the references of `training` and `dev` decide how long an output
    may be.
    """

    def __init__(
        self,
        folder: Path,
        dev: Sequence[Example],
        metrics: Sequence[str] | None = None,
        k: int = 3,
        top_p: float | None = None,
        max_tokens: int | None = None,
        training: Sequence[Example] = (),
        **settings: Any,
    ) -> None:
        self.folder = folder
        self._dev = [replace(e, id=e.id or str(n + 1), outputs=("",)) for n, e in enumerate(dev)]
        run = start_run([self._dev], **settings)
        chosen = Scorer(metrics or None, **settings).check([self._dev])
        # Each link needs a metric. The recommended metric of an axis has that axis's name.
        wanted = [axis for axis in LINKS if axis != "accuracy" or any(e.references for e in dev)]
        covered = {metric.axis for metric in chosen}
        names = [metric.name for metric in chosen] + [a for a in wanted if a not in covered]
        self._scorer = Scorer.for_one_call(names, **settings)
        self._hardware, self._seed = Hardware(run.hardware.device), run.seed
        references = (text for example in (*training, *dev) for text in example.references)
        self._longest_references = heapq.nlargest(_MEASURED_REFERENCES, references, key=len)
        self._strategies = [
            Strategy("beam", k, max_tokens=max_tokens),
            Strategy("nucleus", k, top_p, max_tokens=max_tokens),
            Strategy("vae", k, max_tokens=max_tokens),
        ]

    @property
    def summary(self) -> dict[str, Any]:
        """The contents of summary.json."""
        path = self.folder / "summary.json"
        if not path.exists():
            return {"format": FORMAT, "epochs": []}
        return dict(json.loads(path.read_bytes()))

    def add(
        self, epoch: int, save: Callable[[Path], None], figures: dict[str, float] | None = None
    ) -> None:
        """Score the checkpoint that `save` writes, and update the folder.

        `figures`, such as the loss, go into the summary. After an interruption, call this method
        again.
        """
        checkpoint = self.folder / "checkpoints" / f"epoch-{epoch}"
        if not checkpoint.exists():
            _save_whole(checkpoint, save)
        models = Models()
        model = load_generator(models, locate(str(checkpoint)), self._hardware.resolved())
        (self.folder / "outputs").mkdir(exist_ok=True)
        record: dict[str, Any] = {"epoch": epoch, **(figures or {})}
        for strategy in self._strategies:
            if strategy.name == "vae" and not isinstance(model, Vae):
                continue
            system = f"{strategy.name}/epoch-{epoch}"
            limited = replace(strategy, max_tokens=strategy.max_tokens or self._room(model))
            written = dict(write_outputs(model, self._dev, limited, self._seed))
            rows = [
                replace(example, system=system, outputs=tuple(o.text for o in written[n]))
                for n, example in enumerate(self._dev)
            ]
            write_jsonl(self._outputs(strategy.name, epoch), (row.to_row() for row in rows))
            if strategy.name == "vae":
                changing = [row for row in rows if len(set(row.outputs)) > 1]
                record["changes_with_z"] = len(changing) / len(rows)
        del model
        models.close()

        epochs = [entry for entry in self.summary["epochs"] if entry["epoch"] < epoch] + [record]
        files = [
            self._outputs(s.name, entry["epoch"]) for s in self._strategies for entry in epochs
        ]
        examples = read_table([file for file in files if file.exists()], merge=False, quiet=True)
        comparison = compare(examples, self._scorer)
        export(comparison, self.folder / "report.html")
        chosen = self._winners(comparison)
        links = {link: system.rpartition("/")[2] for link, system in chosen.items()}
        links["last"] = checkpoint.name
        for link, name in links.items():
            _link(self.folder / link, Path("checkpoints", name))
        write_json(
            self.folder / "summary.json",
            {"format": FORMAT, "epochs": epochs, **chosen, "comparison": comparison.to_dict()},
        )
        for old in list(checkpoint.parent.iterdir()):
            if old.name not in links.values():
                shutil.rmtree(old)

    def _room(self, model: Generator) -> int | None:
        """Return how many tokens an output may have, so that one as long as a reference is never cut."""
        if not self._longest_references:
            return None
        longest = max(map(len, model.tokenizer.targets.encode(self._longest_references)))
        return max(_LEAST_ROOM, round(_SPARE_ROOM * longest))

    def _winners(self, comparison: Comparison) -> dict[str, str]:
        """For each link, find the best system among those whose checkpoint is still there.

        An epoch that lost, and was therefore deleted, can come first when a newer manyref resumes
        the run.
        """
        kept = {folder.name for folder in (self.folder / "checkpoints").iterdir()}
        systems = [s for s in comparison.systems if s.name.rpartition("/")[2] in kept]
        winners = {}
        for axis, link in LINKS.items():
            name = next((m.name for m in comparison.measured if m.axis == axis), "")
            if scored := [s for s in systems if name and s[name].value is not None]:
                winners[link] = max(scored, key=lambda system: merit(system[name])).name
        return winners

    def _outputs(self, strategy: str, epoch: int) -> Path:
        return self.folder / "outputs" / f"{strategy}-epoch-{epoch}.jsonl"


def _link(link: Path, target: Path) -> None:
    """Point a link at a folder beside it. Where symbolic links cannot be made, copy the folder instead."""
    draft = link.with_name(f".{link.name}")
    _remove(draft)
    try:
        draft.symlink_to(target, target_is_directory=True)
    except OSError:
        shutil.copytree(link.parent / target, draft)
    if not (draft.is_symlink() and link.is_symlink()):  # only a link replaces a link in one step
        _remove(link)
    draft.replace(link)


def _remove(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
    elif path.exists():
        shutil.rmtree(path)


def _save_whole(folder: Path, save: Callable[[Path], None]) -> None:
    """Have `save` fill a draft folder, which gets its real name only once it is complete."""
    draft = folder.with_name(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir(parents=True)
        save(draft)
        draft.rename(folder)
    except SafetensorError as error:
        raise OSError(
            errno.EIO, f"{error}. Free some space, then run again to resume", str(folder)
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def check_unused(folder: Path) -> None:
    """Refuse a folder that holds anything already."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty, and is not this run's. Name a new folder.")
