"""Free energy of a mixture by nested sampling, under the priors that ondo is given.

usage: dynesty_mixture.py DATA.csv gaussian|unit COMPONENTS
"""
import json
import sys
import time

import dynesty
import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainccinv, ndtri

Vector = NDArray[np.float64]

rows: Vector = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, ndmin=2)
gaussian: bool = sys.argv[2] == "gaussian"
components: int = int(sys.argv[3])
columns: int = rows.shape[1]
# A point holds the sticks of the weights, the means, then any variances.
first_mean: int = components - 1
first_variance: int = first_mean + components * columns


def from_cube(cube: Vector) -> Vector:
    sticks = 1 - cube[:first_mean] ** (1 / np.arange(first_mean, 0, -1))
    normals = ndtri(cube[first_mean:first_variance])
    if not gaussian:
        return np.concatenate([sticks, 100 * normals])
    variances = 0.5 * rows.var() / 2 / gammainccinv(3 / 2, cube[first_variance:])
    return np.concatenate([sticks, rows.mean() + normals * np.sqrt(variances / 0.01), variances])


def log_likelihood(point: Vector) -> float:
    sticks = point[:first_mean]
    weights = np.append(sticks, 1) * np.cumprod(np.append(1, 1 - sticks))
    variances = point[first_variance:] if gaussian else np.ones(components)
    squares = ((rows.T - point[first_mean:first_variance].reshape(components, columns, 1)) ** 2).sum(1)
    scores = (np.log(weights) - columns / 2 * np.log(2 * np.pi * variances))[:, None] - squares / (2 * variances[:, None])
    peaks = scores.max(0)
    return float((peaks + np.log(np.exp(scores - peaks).sum(0))).sum())


start: float = time.process_time()
sampler = dynesty.NestedSampler(
    log_likelihood, from_cube, first_variance + components * gaussian, sample="rwalk", rstate=np.random.default_rng(1)
)
sampler.run_nested(print_progress=False)
print(json.dumps({"cpu": time.process_time() - start, "free_energy": -sampler.results.logz[-1], "se": sampler.results.logzerr[-1]}))
