"""Singular value decomposition by numpy, with and without the vectors.

usage: numpy_svd.py MATRIX ROWS, where the matrix is raw float64, column after column
"""
import json
import sys
import time

import numpy as np

matrix = np.fromfile(sys.argv[1]).reshape(-1, int(sys.argv[2])).T
start: float = time.process_time()
values = np.linalg.svd(matrix, compute_uv=False)
middle: float = time.process_time()
np.linalg.svd(matrix, full_matrices=False)
print(json.dumps({"cpu": middle - start, "with_vectors": time.process_time() - middle, "largest": values[0]}))
