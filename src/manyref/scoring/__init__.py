"""From the names of metrics to their scores: the Scorer and its engine."""
