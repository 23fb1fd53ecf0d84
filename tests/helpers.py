import manyref


def value(metric, outputs, references=None, source=None, **settings):
    """One example's score."""
    references = None if references is None else [references]
    return manyref.score([outputs], references, [source], [metric], **settings)[metric].value
