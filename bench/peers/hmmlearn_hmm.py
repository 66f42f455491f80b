"""Time hmmlearn's forward-backward pass, and its choice of states by BIC.

usage: hmmlearn_hmm.py SERIES.csv STATES passes|choose
passes: means 0, 2, 4, ..., unit variances, a stay of 0.95 and a uniform start; the best of 3 runs.
choose: 1 to STATES states, with 3 starts each and the default tolerance.
"""
import json
import logging
import sys
import time

import numpy as np
from hmmlearn.hmm import GaussianHMM

logging.disable()
x, k = np.loadtxt(sys.argv[1], skiprows=1, ndmin=2), int(sys.argv[2])
if sys.argv[3] == "choose":
    start = time.process_time()
    fits = [GaussianHMM(states, implementation="scaling", n_iter=100, random_state=seed).fit(x)
            for states in range(1, k + 1) for seed in range(3)]
    best = min(fits, key=lambda m: m.bic(x))
    print(json.dumps({"cpu": time.process_time() - start, "states": best.n_components}))
    sys.exit()

m = GaussianHMM(k, "diag", implementation="scaling")
m.n_features, m.startprob_ = 1, np.full(k, 1 / k)
m.transmat_ = np.where(np.eye(k) > 0, 0.95, 0.05 / (k - 1))
m.means_, m.covars_ = 2.0 * np.arange(k)[:, None], np.ones((k, 1))
times = []
for _ in range(3):
    start = time.process_time()
    log_likelihood, marginals = m.score_samples(x)
    times.append(time.process_time() - start)
print(json.dumps({"cpu": min(times), "log_likelihood": log_likelihood, "first_state": marginals[:, 0].sum()}))
