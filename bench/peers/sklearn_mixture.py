"""Variational Gaussian mixture by scikit-learn, scored on held-out rows.

usage: sklearn_mixture.py TRAIN.csv TEST.csv COMPONENTS ALPHA
"""
import json
import sys
import time

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import BayesianGaussianMixture

train, test = (np.loadtxt(path, delimiter=",", skiprows=1) for path in sys.argv[1:3])
model = BayesianGaussianMixture(
    n_components=int(sys.argv[3]),
    weight_concentration_prior_type="dirichlet_distribution",
    weight_concentration_prior=float(sys.argv[4]),
    random_state=1,
)
start: float = time.process_time()
model.fit(train)
cpu: float = time.process_time() - start
parts = [np.log(w) + multivariate_normal.logpdf(test, m, c) for w, m, c in zip(model.weights_, model.means_, model.covariances_)]
print(json.dumps({"cpu": cpu, "loss": -logsumexp(parts, axis=0).mean(), "used": int((model.weights_ > 0.005).sum())}))
