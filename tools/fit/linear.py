"""Fits the weights of a linear choice among rows of features."""

from collections.abc import Sequence

import numpy as np
from common import Floats
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax


def softmax_fit(choices: Sequence[tuple[Floats, Floats]], begun: Floats, pull: Floats) -> Floats:
    """The weights of the features of each choice's rows that best give its shares. A `pull` draws each to `begun`."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        away = weights - begun
        total, slope = away @ (pull @ away) / 2, pull @ away
        for rows, shares in choices:
            scores = rows @ weights
            total += logsumexp(scores) * shares.sum() - shares @ scores
            slope += (softmax(scores) * shares.sum() - shares) @ rows
        return float(total), slope

    return np.array(minimize(loss, begun, jac=True).x).round(3)
