from manyref.models.generators.objective import Item
from manyref.models.loading.framing import Seq2SeqFraming


def items(objective, rows):
    """Rows as a batch for the training loss."""
    framing, limit = Seq2SeqFraming.of(objective.model.tokenizer), objective.model.limit
    sources = framing.sources([row["source"] for row in rows], limit)
    return [
        Item(source, sorted(framing.targets(row["references"], limit)))
        for source, row in zip(sources, rows, strict=True)
    ]
