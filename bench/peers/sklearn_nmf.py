"""Non-negative factorisation under the Kullback-Leibler loss, by scikit-learn.

Each matrix is raw float64, column after column. The loss is from the true means.

usage: sklearn_nmf.py COUNTS MEANS ROWS RANK
"""
import json
import sys
import time

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import kl_div
from sklearn.decomposition import NMF

counts, means = (np.fromfile(path).reshape(-1, int(sys.argv[3])).T.copy() for path in sys.argv[1:3])
given = csr_matrix(counts) if (counts > 0).mean() < 0.3 else counts
model = NMF(int(sys.argv[4]), beta_loss="kullback-leibler", solver="mu", random_state=1)
start: float = time.process_time()
scores = model.fit_transform(given)
cpu: float = time.process_time() - start
# The floor spares it an infinite loss where it has fitted a mean of zero.
fitted = np.maximum(scores @ model.components_, 1e-3 * means.mean())
print(json.dumps({"cpu": cpu, "loss": kl_div(means, fitted).sum(), "training": kl_div(counts, fitted).sum()}))
