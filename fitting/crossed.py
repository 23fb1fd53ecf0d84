"""`quality` and `accuracy` as they are shipped, but with heads that never saw the source at hand."""

from dataclasses import dataclass

import numpy as np
from safetensors.numpy import load_file

from fitting.places import WORK, remembered
from fitting.rows import FOLDS, fold_of
from manyref.quality.reader import Reader, readings
from manyref.scoring.families import ACCURACY, QUALITY
from manyref.scoring.recipe import Recipe


@dataclass(kw_only=True, eq=False)
class CrossedReader(Reader):
    """Reads each output with the heads that `fitting.reader` fitted without its source's fold."""

    cacheable = False

    def _read(self, pairs):
        features = remembered(self.heads_name, pairs, self.features)
        folds, found = np.array([fold_of(source or output) for source, output in pairs]), {}
        outputs = [output for _, output in pairs]
        whole = self._wholeness(outputs)
        for fold in range(FOLDS):
            heads = load_file(WORK / f"{self.heads_name}-without-{fold}.safetensors")
            own = np.flatnonzero(folds == fold)
            read = readings(features[own], heads, [outputs[n] for n in own], whole[own])
            found |= zip(own, read, strict=True)
        return [found[n] for n in range(len(pairs))]


CROSSED_QUALITY = QUALITY.with_fields(reading=Recipe(CrossedReader))
CROSSED_ACCURACY = ACCURACY.with_fields(sensible=CROSSED_QUALITY)
