"""scikit-learn's GaussianMixture as a solver for compare.py, and for `refem verify`.

with_sklearn.py default|careful < INPUT    one start; or ten, to a tolerance of 1e-6
with_sklearn.py FILE START STEPS           its EM from a given start, every step from 0
"""

from __future__ import annotations

import sys
import time
import warnings
from typing import Any, TextIO

SETTINGS = {"default": {}, "careful": {"n_init": 10, "tol": 1e-6, "max_iter": 1000}}

began = time.perf_counter()

import numpy as np  # noqa: E402
from sklearn.mixture import GaussianMixture  # noqa: E402

importing = time.perf_counter() - began


def read_input(file: TextIO) -> tuple[int, Any]:
    """K, and the points as an array."""
    return int(file.readline().split()[0]), np.loadtxt(file, ndmin=2)


def print_answer(model: Any, points: Any) -> None:
    """Print a model in the judge's format."""
    print(-model.score_samples(points).sum())
    for w, (mx, my), (sx, sy) in zip(model.weights_, model.means_, model.covariances_**0.5):
        print(w, mx, sx, my, sy)


def trace(file: str, start: str, steps: int) -> None:
    """Print the start and each step, with nothing added to the variances."""
    with open(file) as source:
        k, points = read_input(source)
    rows = np.loadtxt(start, skiprows=1, ndmin=2)
    model = GaussianMixture(k, covariance_type="diag", reg_covar=0, max_iter=1, warm_start=True)
    model.weights_, model.means_, model.covariances_ = rows[:, 0], rows[:, 1::2], rows[:, 2::2] ** 2
    model.precisions_cholesky_ = 1 / rows[:, 2::2]
    model.converged_, model.lower_bound_ = False, -np.inf  # so that fit() goes on from here
    print_answer(model, points)
    for _ in range(steps):
        print_answer(model.fit(points), points)


def main(arguments: list[str]) -> None:
    """Solve or trace, and then tell compare.py how long the imports took."""
    warnings.simplefilter("ignore")
    if len(arguments) == 3:
        trace(arguments[0], arguments[1], int(arguments[2]))
    else:
        k, points = read_input(sys.stdin)
        model = GaussianMixture(k, covariance_type="diag", random_state=0, **SETTINGS[arguments[0]])
        print_answer(model.fit(points), points)
    print(f"import {importing:.4f}", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])
