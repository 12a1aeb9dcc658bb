"""Lattices of any order. The nodes of one are the edges that survive in the one below."""

from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel

_MIN_LOG_POTENTIAL = -100  # relative to a layer's best edge, so that no layer underflows to all zeros


class Lattice(NamedTuple):
    """A graph in layers, from one start node to the end nodes. The edges are sorted by layer."""

    layers: Array
    """Where each layer's edges start."""
    nodes: Array
    """Where each layer's nodes start. Layer 0 is the start node, and edges of layer `i` end in layer `i + 1`."""
    source: Array
    target: Array
    score: Array
    marginal: Array
    forward: Array
    backward: Array
    best_edge: Array
    """For each node, the last edge of the best path to it."""
    path: Array
    """An edge for each layer: the gold path, or the best."""

    @classmethod
    def new(cls, layers: int, edges: int) -> "Lattice":
        """Room for so many layers and edges. A sentence uses little of it, so most is left uninitialised."""
        max_nodes = edges + 1
        return cls(
            layers=np.zeros(layers + 1, np.int64),
            nodes=np.zeros(layers + 2, np.int64),
            source=np.empty(edges, np.uint32),
            target=np.empty(edges, np.uint32),
            score=np.empty(edges),
            marginal=np.empty(edges),
            forward=np.empty(max_nodes),
            backward=np.empty(max_nodes),
            best_edge=np.zeros(max_nodes, np.uint32),
            path=np.zeros(layers, np.int64),
        )


@leaf_kernel
def _normalise(values: Array) -> None:
    total = 0.0
    for value in values:
        total += value
    for i in range(len(values)):
        values[i] /= total


@leaf_kernel
def forward_backward(lattice: Lattice, layers: int) -> None:
    """Set each edge's marginal probability. Each layer is scaled to sum to one, in place of logarithms."""
    source, target = lattice.source, lattice.target
    potential = lattice.marginal  # the backward pass replaces each potential by the marginal
    for node in range(lattice.nodes[layers + 1]):
        lattice.forward[node] = 1.0 if node == 0 else 0.0
        lattice.backward[node] = 1.0 if node >= lattice.nodes[layers] else 0.0
    for layer in range(layers):
        max_score = -np.inf
        for edge in range(lattice.layers[layer], lattice.layers[layer + 1]):
            max_score = max(max_score, lattice.score[edge])
        for edge in range(lattice.layers[layer], lattice.layers[layer + 1]):
            gap = lattice.score[edge] - max_score
            potential[edge] = np.exp(max(gap, _MIN_LOG_POTENTIAL)) if gap else 1
            lattice.forward[target[edge]] += lattice.forward[source[edge]] * potential[edge]
        _normalise(lattice.forward[lattice.nodes[layer + 1] : lattice.nodes[layer + 2]])
    for layer in range(layers - 1, -1, -1):
        for edge in range(lattice.layers[layer], lattice.layers[layer + 1]):
            onward = potential[edge] * lattice.backward[target[edge]]
            lattice.backward[source[edge]] += onward
            lattice.marginal[edge] = lattice.forward[source[edge]] * onward
        _normalise(lattice.backward[lattice.nodes[layer] : lattice.nodes[layer + 1]])
        _normalise(lattice.marginal[lattice.layers[layer] : lattice.layers[layer + 1]])


@leaf_kernel
def viterbi(lattice: Lattice, layers: int) -> None:
    """Set `path` to the best path."""
    best = lattice.forward
    for node in range(lattice.nodes[layers + 1]):
        best[node] = -np.inf if node else 0
    for edge in range(lattice.layers[layers]):
        score = best[lattice.source[edge]] + lattice.score[edge]
        if score > best[lattice.target[edge]]:
            best[lattice.target[edge]] = score
            lattice.best_edge[lattice.target[edge]] = edge
    node = lattice.nodes[layers]
    for other in range(lattice.nodes[layers], lattice.nodes[layers + 1]):
        if best[other] > best[node]:
            node = other
    for layer in range(layers - 1, -1, -1):
        lattice.path[layer] = lattice.best_edge[node]
        node = lattice.source[lattice.path[layer]]


@leaf_kernel
def raise_order(low: Lattice, high: Lattice, edge_of: Array, layers: int, min_marginal: float) -> None:
    """Make `high` the lattice of the pairs of likely edges in `low`, its `path` included.

    `edge_of` gets the edge of `low` that each node of `high` stands for. Scores are copied from there.
    """
    n_nodes, n_edges = 1, 0
    previous_on_path = 0  # the node of `high` that the path has reached
    high.nodes[0], high.nodes[1] = 0, 1
    high.layers[0] = 0
    for layer in range(layers):
        on_path = 0
        for edge in range(low.layers[layer], low.layers[layer + 1]):
            if low.marginal[edge] >= min_marginal or edge == low.path[layer]:
                for node in range(high.nodes[layer], high.nodes[layer + 1]):
                    if layer == 0 or low.target[edge_of[node]] == low.source[edge]:
                        high.source[n_edges] = node
                        high.target[n_edges] = n_nodes
                        high.score[n_edges] = low.score[edge]
                        if edge == low.path[layer] and node == previous_on_path:
                            high.path[layer] = n_edges
                            on_path = n_nodes
                        n_edges += 1
                edge_of[n_nodes] = edge
                n_nodes += 1
        high.nodes[layer + 2] = n_nodes
        high.layers[layer + 1] = n_edges
        previous_on_path = on_path
