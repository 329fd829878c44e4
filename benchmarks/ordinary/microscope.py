"""Finding cells in a noisy picture. Scale multiplies each of its sides."""

import functools

import numpy


@functools.cache
def noise(side):
    return numpy.random.default_rng(0).standard_normal((side, side))


def smoothed(np, image, taps):
    for axis in (0, 1):
        reach = [(len(taps) // 2,) * 2 if axis == each else (0, 0) for each in (0, 1)]
        padded = np.moveaxis(np.pad(image, reach, mode="reflect"), axis, 0)
        total = sum(tap * padded[i : i + len(image)] for i, tap in enumerate(taps))
        image = np.moveaxis(total, 0, axis)
    return image


def otsu(np, image):
    counts, edges = np.histogram(image, 256)
    centres = (edges[:-1] + edges[1:]) / 2
    below, moment = np.cumsum(counts), np.cumsum(counts * centres)
    between = (moment[-1] * below - moment * below[-1])[:-1] ** 2
    return centres[np.argmax(between / (below[:-1] * (below[-1] - below[:-1])))]


def run(np, scale=1):
    side = 96 * scale
    y, x = np.mgrid[:side, :side]
    radius = np.hypot(x % 24 - 11.5 + 3 * np.sin(y // 24), y % 24 - 11.5)
    image = np.select([radius < 3, radius < 7], [1.0, 0.7], 0.1) + 0.15 * np.asarray(noise(side))
    taps = np.hanning(7)[1:-1]
    image = smoothed(np, image, (taps / taps.sum()).tolist())
    inside = image > otsu(np, image)

    labels = np.where(inside, np.arange(1, side**2 + 1).reshape(side, side), 0)
    for _ in range(100):
        p = np.pad(labels, 1)
        around = np.stack([p[:-2, 1:-1], p[2:, 1:-1], p[1:-1, :-2], p[1:-1, 2:], labels]).max(0)
        grown = around * inside
        if np.array_equal(grown, labels):
            break
        labels = grown
    _, cell, areas = np.unique(labels[inside], return_inverse=True, return_counts=True)
    centres = np.column_stack([np.bincount(cell, each[inside]) / areas for each in (x, y)])
    slopes = np.gradient(image)
    direction = np.digitize(np.arctan2(*slopes), np.linspace(-np.pi, np.pi, 9)[1:-1])
    return {
        "areas": np.quantile(areas, [0.1, 0.5, 0.9]),
        "centres": centres[np.lexsort(centres.T.round())],
        "edges": np.bincount(direction.ravel(), np.hypot(*slopes).ravel()),
    }
