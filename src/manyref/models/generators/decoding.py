"""Writing outputs for tokenised sources, in batches that fit the device."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from manyref.models.generators.base import Generator
from manyref.models.generators.strategy import Draws, Output, Strategy
from manyref.models.guest import inference
from manyref.models.hardware import run_batches
from manyref.models.loading.tokenizer import Ids

_USUAL_STEPS = 128
_USUAL_CHAT_STEPS = 1024
_LIBRARY_MAX_LENGTH = 20  # transformers' default, which a model's settings may repeat
# A batch's budget is a number of rows, each of which is one output. These count as a row too:
_BYTES_PER_ROW = 8 << 20  # of keys and values
_TOKENS_PER_ROW = 8  # of a source
_COPIED_TOKENS_PER_ROW = 32  # of the copy of its source that each output has in a padded batch


def decode(
    model: Generator, sources: Sequence[Ids], seeds: Sequence[int], strategy: Strategy
) -> Iterator[tuple[int, list[Output]]]:
    """Yield each source's number with its k outputs, as they are done.

    They depend on the source and its seed alone.
    """

    def kind(n: int) -> tuple[int, int]:
        """A batch's sources allow equally many steps, and have lengths within a factor of two."""
        return (len(sources[n]) // 64).bit_length(), _steps(model, strategy, len(sources[n]))

    budget = model.hardware.batch_tokens // 2
    order = sorted(range(len(sources)), key=lambda n: -len(sources[n]))
    for (_, steps), members in groupby(order, kind):
        # A unit of work is a source with some of its outputs. Beams cannot be split.
        units: list[tuple[int, Draws]] = []
        costs = []
        for n in members:
            once, each = _costs(model, len(sources[n]), steps)
            most = strategy.k if strategy.name == "beam" else max(1, budget // each)
            for start in range(0, strategy.k, most):
                numbers = range(start, min(start + most, strategy.k))
                units.append((n, Draws(seeds[n], numbers)))
                costs.append(once + each * max(len(numbers), strategy.beams or 0))

        @inference()
        def work(part: slice) -> list[list[int]]:
            read = model.read([sources[n] for n, _ in units[part]])
            return model.search(read, [some for _, some in units[part]], strategy, steps)

        outputs: dict[int, list[Output]] = {}
        for part, sequences in run_batches(costs, budget, work):
            owners = (n for n, some in units[part] for _ in some.numbers)
            texts = model.tokenizer.inner.batch_decode(sequences, skip_special_tokens=True)
            for n, text, sequence in zip(owners, texts, sequences, strict=True):
                outputs.setdefault(n, []).append(Output(text.strip(), len(sequence) == steps))
                if len(outputs[n]) == strategy.k:
                    yield n, outputs.pop(n)


def _steps(model: Generator, strategy: Strategy, length: int) -> int:
    """The most new tokens after a source of this length."""
    config = model.network.generation_config
    stated: int | None = strategy.max_tokens or config.max_new_tokens
    if model.decoder_only:
        return min(stated or _USUAL_CHAT_STEPS, model.limit - length)
    if not stated and (config.max_length or 0) > _LIBRARY_MAX_LENGTH:
        stated = config.max_length - 1
    return min(stated or _USUAL_STEPS, model.limit - 1)


def _costs(model: Generator, length: int, steps: int) -> tuple[int, int]:
    """Return a source's cost in rows of a batch: a fixed part, and a part per output."""
    if not model.decoder_only:
        return (
            length // _TOKENS_PER_ROW,
            1 + length // _COPIED_TOKENS_PER_ROW if model.padded else 1,
        )
    config = model.network.config.get_text_config()
    heads = getattr(config, "num_attention_heads", 1)
    width = config.hidden_size * (getattr(config, "num_key_value_heads", None) or heads) // heads
    token_bytes = 2 * config.num_hidden_layers * width * model.hardware.dtype.itemsize
    own = length + steps if model.padded else steps
    once = max(length // _TOKENS_PER_ROW, length * token_bytes // _BYTES_PER_ROW)
    return once, 1 + own * token_bytes // _BYTES_PER_ROW
