"""Gene expression programming (Ferreira, 2001).

A chromosome is a row of genes of one length. A gene lists a tree level by level. Its head may hold any symbol and its
tail only terminals, so the tree is always complete before the gene ends. Under a typed set, a symbol in a place of
another type is read as a fixed stand-in of that type.
"""

import numpy as np
from numpy import uint64

from mgp.baselines.drawing import any_leaf, any_symbol, gap, ramped_depths, stand_in, symbol_at
from mgp.baselines.layout import (
    ANY_TYPE,
    ARGUMENT,
    BRANCHES,
    CHECK,
    CREATE,
    EXPRESS,
    INVALID,
    LEAVES,
    MATE,
    MUTATE,
    ROOT_TYPE,
    VALID,
    Record,
    arity,
    copy,
    exchange,
    fits,
    function_mask,
    write,
)
from mgp.engine.jit import inlined, refcount_free, refcount_free_kernel
from mgp.engine.splitmix import below, uniform


@refcount_free
def _gene_length(settings: Record) -> int:
    return settings.max_arity * settings.head_length + 1


@refcount_free
def _any_gene_start(settings: Record, state: np.ndarray) -> int:
    return below(state, settings.genes) * _gene_length(settings)


@inlined
def _symbol_for(place: int, settings: Record, state: np.ndarray) -> int:
    if place < settings.head_length:
        return any_symbol(ANY_TYPE, settings, state)
    return any_leaf(ANY_TYPE, settings, state)


@refcount_free
def _ramped_gene(gene: np.ndarray, settings: Record, state: np.ndarray) -> None:
    leaf_depths = ramped_depths(settings, state)
    depth, level_end, tree_end = 0, 1, 1
    for place in range(gene.size):
        if place == level_end:
            depth, level_end = depth + 1, tree_end
        if place < min(tree_end, settings.head_length):
            gene[place] = symbol_at(depth, ANY_TYPE, leaf_depths, settings, state)
            tree_end += arity(gene[place], settings)
        else:
            gene[place] = _symbol_for(place, settings, state)


@refcount_free_kernel(CHECK)
def check_chromosome(chromosome: np.ndarray, settings: Record) -> int:
    for place, symbol in enumerate(chromosome):
        is_tail = place % _gene_length(settings) >= settings.head_length
        if not fits(symbol, ANY_TYPE, settings) or (is_tail and arity(symbol, settings)):
            return INVALID
    return VALID if chromosome.size == settings.max_length else INVALID


@refcount_free_kernel(CREATE)
def ramped_chromosome(out: np.ndarray, settings: Record, state: np.ndarray) -> int:
    """Start each gene with a ramped half-and-half tree, and fill the rest of it at random."""
    for start in range(0, out.size, _gene_length(settings)):
        _ramped_gene(out[start : start + _gene_length(settings)], settings, state)
    return out.size


@refcount_free
def _cross_segment(first: np.ndarray, second: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    """Swap a segment with the sibling, which holds at each place the symbol of the parent that `out` does not."""
    ours, one, other = out[start:stop], first[start:stop], second[start:stop]
    for place in range(ours.size):
        ours[place] ^= one[place] ^ other[place]


@refcount_free_kernel(MATE)
def recombine(first: np.ndarray, second: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray) -> int:
    """Apply one-point, two-point and gene recombination, each at its own rate."""
    copy(first, out)
    if uniform(state) < settings.one_point_rate:
        _cross_segment(first, second, out, 1 + below(state, out.size - 1), out.size)
    if uniform(state) < settings.two_point_rate:
        one, other = below(state, out.size + 1), below(state, out.size + 1)
        _cross_segment(first, second, out, min(one, other), max(one, other))
    if uniform(state) < settings.gene_recombination_rate:
        start = _any_gene_start(settings, state)
        _cross_segment(first, second, out, start, start + _gene_length(settings))
    return out.size


@refcount_free
def _mutate_symbols(chromosome: np.ndarray, settings: Record, state: np.ndarray) -> None:
    log_miss = np.log1p(-settings.symbol_mutation_rate)
    place = gap(log_miss, uniform(state))
    while place < chromosome.size:
        chromosome[place] = _symbol_for(place % _gene_length(settings), settings, state)
        place += 1 + gap(log_miss, uniform(state))


@refcount_free
def _insert(chromosome: np.ndarray, source: int, length: int, target: int, head_end: int) -> None:
    """Insert a copy of the symbols from `source` at `target`. What is pushed past the end of the head is lost."""
    length = min(length, head_end - target, chromosome.size - source)
    # The element may lie in the stretch that moves, so it waits in the places that are about to be lost.
    element, waiting = chromosome[source : source + length], chromosome[head_end - length : head_end]
    for step in range(length):
        place = step if source >= head_end - length else length - 1 - step
        waiting[place] = element[place]
    exchange(chromosome[target:head_end], head_end - length - target)


@refcount_free
def _transpose_is(chromosome: np.ndarray, settings: Record, state: np.ndarray) -> None:
    """Copy a short element from anywhere into a head, after its root."""
    start, length = _any_gene_start(settings, state), 1 + below(state, settings.max_transposon)
    target = start + 1 + below(state, settings.head_length - 1)
    _insert(chromosome, below(state, chromosome.size), length, target, start + settings.head_length)


@refcount_free
def _transpose_ris(chromosome: np.ndarray, settings: Record, state: np.ndarray) -> None:
    """Copy to a gene's root the element that starts at the first function after a random place in its head."""
    start, length = _any_gene_start(settings, state), 1 + below(state, settings.max_transposon)
    head_end = start + settings.head_length
    for source in range(start + below(state, settings.head_length), head_end):
        if arity(chromosome[source], settings):
            _insert(chromosome, source, length, start, head_end)
            return


@refcount_free
def _transpose_gene(chromosome: np.ndarray, settings: Record, state: np.ndarray) -> None:
    """Move one of the later genes to the front."""
    length = _gene_length(settings)
    start = (1 + below(state, settings.genes - 1)) * length
    exchange(chromosome[: start + length], start)


@refcount_free_kernel(MUTATE)
def mutate_and_transpose(parent: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray) -> int:
    """Apply point mutation, and IS, RIS and gene transposition, each at its own rate."""
    copy(parent, out)
    _mutate_symbols(out, settings, state)
    if uniform(state) < settings.is_rate:
        _transpose_is(out, settings, state)
    if uniform(state) < settings.ris_rate:
        _transpose_ris(out, settings, state)
    if uniform(state) < settings.gene_transposition_rate and settings.genes > 1:
        _transpose_gene(out, settings, state)
    return out.size


@refcount_free
def _read_with_types(gene: np.ndarray, out: np.ndarray, settings: Record) -> None:
    """Write the symbols of the gene's tree, with a stand-in for each that does not fit its place."""
    out[0], node, children = ROOT_TYPE, 0, 1  # A place holds its type until its symbol is known.
    while node < children:
        symbol, wanted = int(np.int64(gene[node])), int(np.int64(out[node]))
        if not fits(symbol, wanted, settings):
            is_function = arity(symbol, settings) and settings.n_choices[BRANCHES, wanted]
            symbol = stand_in(symbol, BRANCHES if is_function else LEAVES, wanted, settings)
        out[node], node = symbol, node + 1
        for argument in range(arity(symbol, settings)):
            out[children], children = settings.arguments[symbol, argument], children + 1


@refcount_free
def _express_gene(gene: np.ndarray, out: np.ndarray, count: int, slots: np.ndarray, settings: Record) -> int:
    """Add a gene's instructions to the `count` in `out`, and return the new count. `slots[0]` gets the gene's value."""
    size, children, first_terminal, first_result = 0, 1, settings.first_terminal, settings.first_result
    while size < children:
        children += arity(gene[uint64(size)], settings)
        size += 1
    for node in range(size - 1, -1, -1):
        # As in `express_tree`, leaves and functions take one path.
        symbol = int(np.int64(gene[uint64(node)]))
        arguments, is_function = arity(symbol, settings), function_mask(symbol, first_terminal)
        children -= arguments
        left = children
        while arguments > 2:
            write(out, count, ARGUMENT, slots[uint64(left)], slots[uint64(left)])
            count, left, arguments = count + 1, left + 1, arguments - 1
        write(out, count, symbol, slots[uint64(left)], slots[uint64(left + (arguments >> 1))])
        slots[uint64(node)] = max(symbol, (first_result + count) & is_function)
        count -= is_function
    return count


@refcount_free_kernel(EXPRESS)
def express_chromosome(chromosome: np.ndarray, out: np.ndarray, slots: np.ndarray, settings: Record) -> int:
    count = linked = 0
    for start in range(0, chromosome.size, _gene_length(settings)):
        gene = chromosome[start:]
        if settings.is_typed:
            gene = slots[chromosome.size + 1 :].view(np.uint16)
            _read_with_types(chromosome[start:], gene, settings)
        count = _express_gene(gene, out, count, slots, settings)
        if start:
            write(out, count, settings.linker, linked, slots[0])
            linked, count = settings.first_result + count, count + 1
        else:
            linked = slots[0]
    write(out, count, 0, linked, linked)
    return count + 1
