"""Shapley values: a fair division of what some players gain together.

Let the players join one at a time. A player's value is what its joining adds, averaged over all
orders. In each order the additions sum to the whole gain, so they do in a mean over any orders.
"""

import math
from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array

_COALITIONS = 512  # about so many are valued
_FEWEST_PAIRS_OF_ORDERS = 2


@dataclass(frozen=True)
class Coalitions:
    """The sets of players to value, and the steps between them in which one player joins."""

    members: Array  # coalitions by players: whether the player is in it
    before: Array  # players by steps: the coalition that the player joins
    after: Array  # players by steps: the coalition that it has then made
    weights: Array  # players by steps; each player's add up to 1

    @classmethod
    def of(cls, players: int) -> "Coalitions":
        if 2**players <= _COALITIONS:
            return cls.all(players)
        return cls.along_orders(players, max(_FEWEST_PAIRS_OF_ORDERS, _COALITIONS // (2 * players)))

    @classmethod
    def all(cls, players: int) -> "Coalitions":
        """These give exact values. A coalition's number has a bit for each player."""
        numbers, bits = np.arange(2**players), 1 << np.arange(players)
        members = (numbers[:, None] & bits) > 0
        before = np.array([numbers[~joined] for joined in members.T])
        # The share of all orders in which a player finds exactly one coalition of this size.
        by_size = [1 / (players * math.comb(players - 1, size)) for size in range(players)]
        weights = np.take(by_size, members.sum(axis=1)[before])
        return cls(members, before, before + bits[:, None], weights)

    @classmethod
    def along_orders(cls, players: int, pairs: int) -> "Coalitions":
        """Those that form in some fixed orders, each taken forwards and backwards. Every player
        then precedes every other in half of them, so interactions of two are divided exactly."""
        generator = np.random.default_rng(0)
        forwards = np.array([generator.permutation(players) for _ in range(pairs)])
        turns = np.vstack([forwards, players - 1 - forwards])  # orders by players
        members = turns[:, None, :] < np.arange(players + 1)[:, None]
        before = turns.T + (players + 1) * np.arange(len(turns))
        weights = np.full(before.shape, 1 / len(turns))
        return cls(members.reshape(-1, players), before, before + 1, weights)

    def shapley_values(self, values: Array) -> Array:
        """From each coalition's value along the last axis, each player's."""
        gains = np.subtract(values[..., self.after], values[..., self.before], dtype=float)
        return np.asarray(np.sum(gains * self.weights, axis=-1))
