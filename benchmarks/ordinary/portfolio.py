"""Risk of a portfolio whose prices have gaps. Scale multiplies the days and the assets."""

import functools

import numpy


@functools.cache
def market(days, assets):
    rng = numpy.random.default_rng(0)
    factors = rng.standard_normal((days, 3)) @ rng.standard_normal((3, assets))
    returns = 0.004 * factors + 0.005 * rng.standard_t(5, (days, assets))
    return returns, rng.random((days, assets)) < 0.02


def run(np, scale=1):
    days, assets = 500 * scale, 20 * scale
    changes, gaps = map(np.asarray, market(days, assets))
    prices = 100 * np.cumprod(1 + changes, axis=0)
    gaps[0] = False
    prices[gaps] = np.nan

    last_seen = np.maximum.accumulate(np.where(np.isnan(prices), 0, np.arange(days)[:, None]))
    filled = np.take_along_axis(prices, last_seen, axis=0)
    returns = np.diff(np.log(prices), axis=0)
    scores = (returns - np.nanmean(returns, axis=0)) / np.nanstd(returns, axis=0, ddof=1)
    returns = np.nan_to_num(np.where(abs(scores) > 4, np.nan, returns))

    covariance = np.cov(returns, rowvar=False)
    shrunk = 0.9 * covariance + 0.1 * np.diag(np.diag(covariance))
    weights = np.linalg.solve(shrunk, np.ones(assets))
    weights /= weights.sum()
    daily = returns @ weights
    value_at_risk = -np.percentile(daily, [1, 5])
    window = np.full(21, 1 / 21)
    drawdown = 1 - filled / np.maximum.accumulate(filled)
    upper = np.corrcoef(returns.T)[np.triu_indices(assets, 1)]
    return {
        "weights": weights,
        "value_at_risk": value_at_risk,
        "shortfall": -daily[daily < -value_at_risk[1]].mean(),
        "volatility": np.sqrt(252 * np.convolve(daily**2, window, "valid")),
        "drawdown": np.average(drawdown.max(axis=0), weights=abs(weights)),
        "correlations": np.histogram(upper, np.linspace(-1, 1, 11))[0],
    }
