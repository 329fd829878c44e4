"""k-means: a kernel finds each point's nearest centre, and a product averages the clusters."""

import math

import numpy as np

import clblas_py as clb


@clb.kernel
def assign(points, centres, labels):
    i = clb.global_id(0)
    least = math.inf
    for label in range(len(centres)):
        distance = 0
        for axis in range(points.shape[1]):
            distance += (points[i, axis] - centres[label, axis]) ** 2
        if distance < least:
            least, labels[i] = distance, label


def k_means(points, centres, rounds=10):
    labels = clb.empty(len(points), "int32")
    for _ in range(rounds):
        assign.over(len(points))(points, centres, labels)
        members = (clb.arange(len(centres))[:, None] == labels).astype(points.dtype)
        counts = members.sum(axis=1, keepdims=True)
        centres = clb.where(counts > 0, members @ points / counts, centres)
    return centres


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    true_centres = np.float32([[0, 0], [6, 1], [2, 7]])
    points = np.tile(true_centres, (10000, 1)) + rng.standard_normal((30000, 2), "float32")
    centres = k_means(clb.asarray(points), clb.asarray(points[:3])).get()
    print(centres.round(2))
    print("found the clusters:", np.allclose(centres, true_centres, atol=0.05))
