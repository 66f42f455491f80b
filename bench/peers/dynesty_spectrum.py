"""Free energy of spectrum.bug by nested sampling.

usage: dynesty_spectrum.py DATA.json
"""
import json
import sys
import time
from pathlib import Path

import dynesty
import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, ndtri

Vector = NDArray[np.float64]

data = json.loads(Path(sys.argv[1]).read_text())
x: Vector = np.array(data["x"])
y: Vector = np.array(data["y"])
peaks: int = data["K"]
precision: float = data["prec"]


def from_cube(cube: Vector) -> Vector:
    heights, centres, sharpness = cube.reshape(3, peaks)
    return np.concatenate([gammaincinv(5, heights) / 5, 1.5 + ndtri(centres) / 5**0.5, gammaincinv(5, sharpness) / 0.04])


def log_likelihood(point: Vector) -> float:
    heights, centres, sharpness = point.reshape(3, peaks)
    residuals = y - heights @ np.exp(-sharpness[:, None] / 2 * (x - centres[:, None]) ** 2)
    return float(len(y) / 2 * np.log(precision / (2 * np.pi)) - precision / 2 * (residuals @ residuals))


start: float = time.process_time()
sampler = dynesty.NestedSampler(log_likelihood, from_cube, 3 * peaks, sample="rwalk", rstate=np.random.default_rng(1))
sampler.run_nested(print_progress=False)
print(json.dumps({"cpu": time.process_time() - start, "free_energy": -sampler.results.logz[-1], "se": sampler.results.logzerr[-1]}))
