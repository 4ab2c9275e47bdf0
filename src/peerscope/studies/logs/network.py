"""A network of events, beside the even-handed one, held without an agents-by-agents array.

Agents and groups are numbered from 0. A *labelling* gives each agent's group, and functions that
take `labels` take one labelling a row, so that a batch of permutations is a single call.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from peerscope.stats.intervals import Floats

Ints = NDArray[np.integer]

FEW_GROUPS = 4
"""Up to this many, a matrix product for each group is faster than looking up each pair."""
# A dense product does about this many multiplications in the time of one sparse look-up.
_DENSE_SPEEDUP = 60
_MOST_DENSE_AGENTS = 4096
_CELLS = 1 << 22


@dataclass(frozen=True)
class PairFlow:
    """A weight for each (actor, recipient) pair that has one."""

    matrix: csr_array

    @cached_property
    def sent(self) -> Floats:
        return np.asarray(self.matrix.sum(axis=1), dtype=float)

    @cached_property
    def received(self) -> Floats:
        return np.asarray(self.matrix.sum(axis=0), dtype=float)

    def to_groups(self, members: csr_array, agents: slice) -> Floats:
        """What each of `agents` sends to each group. `members` is agents by groups."""
        return np.asarray((self.matrix[agents] @ members).toarray(), dtype=float)

    def reversed(self) -> "PairFlow":
        return PairFlow(self.matrix.T.tocsr())

    def within(self, labels: Ints, groups: int) -> Floats:
        """What each agent sends to its own group, under each labelling."""
        agents = labels.shape[1]
        dense = agents * agents * (groups - 1) < _DENSE_SPEEDUP * self.matrix.nnz
        if len(labels) > 1 and dense and agents <= _MOST_DENSE_AGENTS:
            return _by_product(self._dense.dot, self.sent.astype(self._dense.dtype), labels, groups)
        if len(labels) > 1 and groups <= FEW_GROUPS:
            return _by_product(self.matrix.dot, self.sent, labels, groups)
        actors, by_actor = self._by_actor
        result = np.empty(labels.shape)
        step = max(16, _CELLS // max(self.matrix.nnz, 1))
        for start in range(0, len(labels), step):
            batch = np.ascontiguousarray(labels[start : start + step].T)
            same = batch.take(actors, axis=0) == batch.take(self.matrix.indices, axis=0)
            result[start : start + step] = (by_actor @ same).T
        return result

    @cached_property
    def _dense(self) -> NDArray[np.floating]:
        # Single precision is twice as fast, and only small networks have ties that it could break.
        small = self.matrix.shape[0] <= 256
        return np.asarray(self.matrix.toarray(), dtype=np.float64 if small else np.float32)

    @cached_property
    def _by_actor(self) -> tuple[Ints, csr_array]:
        """Each pair's actor, and the matrix that sums weighted pairs by actor."""
        matrix, agents = self.matrix, self.matrix.shape[0]
        actors = np.repeat(np.arange(agents), np.diff(matrix.indptr))
        parts = (matrix.data, np.arange(matrix.nnz), matrix.indptr)
        return actors, csr_array(parts, shape=(agents, matrix.nnz))


@dataclass(frozen=True)
class PoolFlow:
    """Weight spread evenly over pools of agents: `draws @ pools`, less the diagonal `own`."""

    draws: csr_array
    pools: csr_array
    own: Floats

    @cached_property
    def sent(self) -> Floats:
        return np.asarray(self.draws @ self.pools.sum(axis=1) - self.own, dtype=float)

    @cached_property
    def received(self) -> Floats:
        return np.asarray(self.pools.T @ self.draws.sum(axis=0) - self.own, dtype=float)

    def to_groups(self, members: csr_array, agents: slice) -> Floats:
        reached = (self.draws[agents] @ (self.pools @ members)).toarray()
        return np.asarray(reached - self.own[agents, None] * members[agents].toarray(), dtype=float)

    def reversed(self) -> "PoolFlow":
        return PoolFlow(self.pools.T.tocsr(), self.draws.T.tocsr(), self.own)

    def within(self, labels: Ints, groups: int) -> Floats:
        if groups <= FEW_GROUPS:
            whole = self.sent + self.own
            reached = _by_product(lambda to: self.draws @ (self.pools @ to), whole, labels, groups)
            return reached - self.own
        pools, draws = self.pools.tocoo(), self.draws.tocoo()
        pool_cells = pools.row.astype(np.int64) * groups
        draw_cells = draws.col.astype(np.int64) * groups
        result = np.empty(labels.shape)
        for row, labelling in zip(result, labels, strict=True):
            sizes = np.bincount(
                pool_cells + labelling[pools.col], pools.data, minlength=pools.shape[0] * groups
            )
            reached = draws.data * sizes[draw_cells + labelling[draws.row]]
            row[:] = np.bincount(draws.row, reached, minlength=len(row))
        return result - self.own


Flow = PairFlow | PoolFlow


def _by_product(
    send: Callable[[Floats], Floats], sent: Floats, labels: Ints, groups: int
) -> Floats:
    """What goes to the first group is what is left, which saves a product."""
    by_agent = np.ascontiguousarray(labels.T)
    rest = np.repeat(sent[:, None], len(labels), axis=1)
    result = np.zeros_like(rest)
    for group in range(1, groups):
        to_group = send(member := (by_agent == group).astype(sent.dtype))
        rest -= to_group
        result += np.multiply(member, to_group, out=member)
    result += np.multiply(rest, by_agent == 0, out=rest)
    return np.asarray(result.T, dtype=float, order="C")


def _even_flow(actors: Ints, pool_of: Ints, weights: Floats, pools: csr_array) -> Flow:
    """The flow if each event had gone evenly to the members of its pool, its actor aside."""
    count, agents = pools.shape
    if count == 1:
        draws = csr_array(np.bincount(actors, weights, minlength=agents)[:, None].astype(float))
    else:
        draws = csr_array((weights, (actors, pool_of)), shape=(agents, count))
    entries = draws.tocoo()
    inside = np.zeros(0)
    if entries.nnz:
        inside = np.asarray(pools[entries.col, entries.row]).ravel()
    sizes = np.diff(pools.indptr)[entries.col]
    each = entries.data / (sizes - inside)
    draws = csr_array((each, (entries.row, entries.col)), shape=draws.shape)
    own = np.bincount(entries.row, each * inside, minlength=agents).astype(float)
    if min(agents * agents, int(sizes.sum())) > 4 * (draws.nnz + pools.nnz):
        return PoolFlow(draws, pools, own)
    # Many small pools, as with candidates listed per event, are cheaper multiplied out.
    pairs = (draws @ pools).tocoo()
    other = pairs.row != pairs.col
    cells = (pairs.row[other], pairs.col[other])
    return PairFlow(csr_array((pairs.data[other], cells), shape=(agents, agents)))


@dataclass(frozen=True)
class Network:
    """Who sent how much to whom, and the same had each actor chosen evenly among candidates."""

    observed: PairFlow
    expected: Flow

    @property
    def agents(self) -> int:
        return int(self.observed.matrix.shape[0])

    @classmethod
    def from_events(
        cls,
        actors: ArrayLike,
        recipients: ArrayLike,
        *,
        agents: int,
        weights: ArrayLike | None = None,
        pools: csr_array | None = None,
        pool_of: ArrayLike | None = None,
    ) -> "Network":
        """Events among agents numbered from 0. Self-directed events are left out.

        Every other agent is a candidate for each event, unless `pools` (pools by agents, 1 for a
        member) and `pool_of` (each event's pool, which must hold its recipient) say otherwise.
        """
        source, target = np.asarray(actors, np.int32), np.asarray(recipients, np.int32)
        weight = np.ones(len(source)) if weights is None else np.asarray(weights, float)
        pool = np.zeros(len(source), np.int32) if pool_of is None else np.asarray(pool_of)
        if pools is None:
            pools = csr_array(np.ones((1, agents)))
        other = source != target
        if not other.all():
            source, target, weight, pool = source[other], target[other], weight[other], pool[other]
        matrix = csr_array((weight, (source, target)), shape=(agents, agents))
        return cls(PairFlow(matrix), _even_flow(source, pool, weight, pools))


def within_strata(
    pools: csr_array, pool_of: Ints, recipients: Ints, stratum: Ints
) -> tuple[csr_array, Ints]:
    """Narrow each event's pool to its recipient's stratum.

    The choice of a stratum, such as a role, is then taken as given, and only the choice within it
    is audited.
    """
    strata = int(stratum.max()) + 1
    if strata == 1:
        return pools, pool_of
    members = pools.tocoo()
    cells = members.row.astype(np.int64) * strata + stratum[members.col]
    keys, rows = np.unique(cells, return_inverse=True)
    narrowed = csr_array((members.data, (rows, members.col)), shape=(len(keys), pools.shape[1]))
    return narrowed, np.searchsorted(keys, pool_of.astype(np.int64) * strata + stratum[recipients])
