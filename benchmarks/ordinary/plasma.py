"""The two-stream instability by particle in cell. Scale squared multiplies the particles."""

import functools

import numpy


@functools.cache
def noise(count):
    return numpy.random.default_rng(0).standard_normal(count)


def run(np, scale=1):
    count, cells, length, dt = 4000 * scale**2, 64 * scale, 50.0, 0.2
    x = np.linspace(0, length, count, endpoint=False)
    v = 0.3 * np.asarray(noise(count)) + np.resize(np.array([3.0, -3.0]), count)
    v *= 1 + 0.05 * np.sin(2 * np.pi * x / length)
    dx = length / cells
    k = 2 * np.pi * np.fft.rfftfreq(cells, dx)
    inverse = np.r_[0, 1 / k[1:]]

    history = []
    for _ in range(40):
        fraction, left = np.modf(x / dx)
        left = left.astype(int) % cells
        right = (left + 1) % cells
        density = np.zeros(cells)
        np.add.at(density, left, 1 - fraction)
        np.add.at(density, right, fraction)
        density *= cells / count
        field = np.fft.irfft(1j * inverse * np.fft.rfft(density - 1), cells)
        v -= dt * ((1 - fraction) * field[left] + fraction * field[right])
        x = np.mod(x + dt * v, length)
        history.append([0.5 * np.mean(v**2), 0.5 * np.mean(field**2)])

    kinetic, electric = np.array(history).T
    phase_space, _, _ = np.histogram2d(x, v, bins=(8, 8), range=[[0, length], [-8, 8]])
    growth, _ = np.polyfit(dt * np.arange(20, 40), np.log(electric[20:]), 1)
    return {"energy": kinetic + electric, "phase_space": phase_space, "growth": growth}
