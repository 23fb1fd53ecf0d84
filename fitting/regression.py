"""Linear heads on many features."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve
from scipy.optimize import minimize
from scipy.special import log_softmax


def standardised(features: np.ndarray, fit: Callable, scales: np.ndarray | float = 1) -> np.ndarray:
    """Fit a head to standardised features, and give it for the raw ones, with its bias last."""
    mean, spread = features.mean(axis=0), (features.std(axis=0) + 1e-6) / scales
    # The constant is large, so that the penalty all but spares the bias.
    design = np.c_[(features - mean) / spread, np.full(len(features), 20)].astype(np.float32)
    head = fit(design)
    weights = (head[:-1].T / spread).T
    return np.concatenate([weights, [20 * head[-1] - mean @ weights]]).astype(np.float32)


def logistic(design: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Multinomial regression. A row of `targets` holds its weight, shared among the classes."""
    targets, weights = targets.astype(np.float32), targets.sum(axis=1, dtype=np.float32)[:, None]

    def loss(flat):
        head = flat.reshape(-1, targets.shape[1]).astype(np.float32)
        logs = log_softmax(design @ head, axis=1)
        slope = design.T @ (weights * np.exp(logs) - targets) + penalty * head
        return float(penalty / 2 * (head**2).sum() - (targets * logs).sum()), slope.ravel()

    start = np.zeros(design.shape[1] * targets.shape[1])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100})
    return found.x.reshape(-1, targets.shape[1])


def ridge(
    design: np.ndarray, values: np.ndarray, weights: np.ndarray, penalty: float
) -> np.ndarray:
    """Weighted least squares, with a penalty on the squares of the result."""
    weighted = design.T * weights.astype(np.float32)
    squares = weighted @ design + penalty * np.eye(design.shape[1], dtype=np.float32)
    return solve(squares, weighted @ values, assume_a="pos")


def binary(features: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """A head for the log odds of the second of two classes. The penalty is per feature."""
    head = standardised(features, lambda x: logistic(x, targets, penalty * features.shape[1]))
    return head[:, 1] - head[:, 0]
