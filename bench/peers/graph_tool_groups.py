"""graph-tool's default search for a block model. Arguments: links with names n1, n2, ..., and
the true groups in that order. Only the search is timed."""
import csv
import json
import sys
import time
import warnings

warnings.simplefilter("ignore")
import graph_tool.all as graph_tool
import numpy as np
from scipy.optimize import linear_sum_assignment


def rows(path):
    with open(path) as file:
        return list(csv.reader(file))[1:]


truth = np.array([int(group) - 1 for _, group in rows(sys.argv[2])])
graph = graph_tool.Graph(directed=False)
graph.add_vertex(len(truth))
graph.add_edge_list(sorted({tuple(sorted(int(name[1:]) - 1 for name in row)) for row in rows(sys.argv[1])}))
graph_tool.seed_rng(1)
np.random.seed(1)
graph_tool.openmp_set_num_threads(1)

start = time.process_time()
state = graph_tool.minimize_blockmodel_dl(graph)
cpu = time.process_time() - start

found = np.unique(state.get_blocks().a, return_inverse=True)[1]
table = np.zeros((truth.max() + 1, found.max() + 1))
np.add.at(table, (truth, found), 1 / len(truth))
print(json.dumps({"cpu": cpu, "groups": table.shape[1], "accuracy": table[linear_sum_assignment(-table)].sum()}))
