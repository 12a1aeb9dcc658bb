"""Lattices of any order. The nodes of one are the edges that survive in the one below."""

from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel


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
        def integers(size: int) -> Array:
            return np.zeros(size, np.int64)

        by_edge = integers(edges), integers(edges), np.zeros(edges), np.zeros(edges)
        by_node = np.zeros(edges + 1), np.zeros(edges + 1), integers(edges + 1)
        return cls(integers(layers + 1), integers(layers + 2), *by_edge, *by_node, integers(layers))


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
    source, target, weight = lattice.source, lattice.target, lattice.marginal
    for node in range(lattice.nodes[layers + 1]):
        lattice.forward[node], lattice.backward[node] = node == 0, node >= lattice.nodes[layers]
    for layer in range(layers):
        top = -np.inf
        for edge in range(lattice.layers[layer], lattice.layers[layer + 1]):
            top = max(top, lattice.score[edge])
        for edge in range(lattice.layers[layer], lattice.layers[layer + 1]):
            gap = lattice.score[edge] - top
            weight[edge] = np.exp(max(gap, -100)) if gap else 1
            lattice.forward[target[edge]] += lattice.forward[source[edge]] * weight[edge]
        _normalise(lattice.forward[lattice.nodes[layer + 1] : lattice.nodes[layer + 2]])
    for layer in range(layers - 1, -1, -1):
        for edge in range(lattice.layers[layer], lattice.layers[layer + 1]):
            onward = weight[edge] * lattice.backward[target[edge]]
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
            best[lattice.target[edge]], lattice.best_edge[lattice.target[edge]] = score, edge
    node = lattice.nodes[layers]
    for other in range(lattice.nodes[layers], lattice.nodes[layers + 1]):
        if best[other] > best[node]:
            node = other
    for layer in range(layers - 1, -1, -1):
        lattice.path[layer] = lattice.best_edge[node]
        node = lattice.source[lattice.path[layer]]


@leaf_kernel
def raise_order(low: Lattice, high: Lattice, edge_of: Array, layers: int, least: float) -> None:
    """Make `high` the lattice of the pairs of likely edges in `low`, its `path` included.

    `edge_of` gets the edge of `low` that each node of `high` stands for. Scores are copied from there.
    """
    n_nodes, n_edges, previous = 1, 0, 0
    high.nodes[0], high.nodes[1], high.layers[0] = 0, 1, 0
    for layer in range(layers):
        on_path = 0
        for edge in range(low.layers[layer], low.layers[layer + 1]):
            if low.marginal[edge] >= least or edge == low.path[layer]:
                for node in range(high.nodes[layer], high.nodes[layer + 1]):
                    if layer == 0 or low.target[edge_of[node]] == low.source[edge]:
                        high.source[n_edges], high.target[n_edges], high.score[n_edges] = (
                            node,
                            n_nodes,
                            low.score[edge],
                        )
                        if edge == low.path[layer] and node == previous:
                            high.path[layer], on_path = n_edges, n_nodes
                        n_edges += 1
                edge_of[n_nodes] = edge
                n_nodes += 1
        high.nodes[layer + 2], high.layers[layer + 1], previous = n_nodes, n_edges, on_path
