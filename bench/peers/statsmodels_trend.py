"""usage: statsmodels_trend.py SERIES.csv ORDER. Fits and smooths; the time leaves out reading."""
import json
import sys
import time
import warnings

import numpy as np
from statsmodels.tsa.statespace.structural import UnobservedComponents


def main(path: str, order: str) -> None:
    values = np.loadtxt(path, delimiter=",", skiprows=1, usecols=1)
    warnings.simplefilter("ignore")
    start = time.process_time()
    model = UnobservedComponents(values, {"1": "llevel", "2": "strend"}[order], use_exact_diffuse=True)
    noise, step = model.fit(disp=False, cov_type="none").params
    print(json.dumps({"cpu": time.process_time() - start, "noise_var": noise, "step_var": step}))


main(*sys.argv[1:])
