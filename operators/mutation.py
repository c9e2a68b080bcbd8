"""The mutations of La Cava and Moore (2020), Section 3.2."""

from random import Random

from deap import gp

from mgp.operators.convention import GLOBAL_RANDOM, Trees, mutation, on_features
from mgp.operators.editing import grafted, replaced, without
from mgp.operators.feedback import Feedback
from mgp.program.grammar import Grammar
from mgp.program.individual import Limits


@mutation
def mut_point(
    individual: Trees, pset: gp.PrimitiveSetTyped, feedback: Feedback = Feedback(), rng: Random = GLOBAL_RANDOM
) -> Trees:
    """Change one node to a random one with the same output and argument types. Its edge stays."""
    grammar, index = Grammar.of(pset), feedback.pick(individual, rng)
    tree = individual[index]
    position = rng.randrange(len(tree))
    old = tree[position]
    if old.arity:
        new = rng.choice([node for node in pset.primitives[old.ret] if node.args == old.args] or [old])
    else:
        new = grammar.draw_leaf(old.ret, rng)
    nodes = replaced(tree, position, grammar.in_place_of(old, new))
    return replaced(individual, index, type(tree)(nodes))


@mutation
def mut_insert(
    individual: Trees,
    pset: gp.PrimitiveSetTyped,
    limits: Limits = Limits(),
    feedback: Feedback = Feedback(),
    rng: Random = GLOBAL_RANDOM,
) -> Trees:
    """Replace a node with a random subtree of depth 1, which takes the node as an argument where the types allow."""
    index = feedback.pick(individual, rng)
    tree = individual[index]
    position = rng.randrange(len(tree))
    kind = tree[position].ret
    nodes = Grammar.of(pset).grow(kind, 1, rng, leaf_chance=0)
    if places := [place for place in range(1, len(nodes)) if nodes[place].ret is kind and not nodes[place].arity]:
        place = rng.choice(places)
        nodes[place : place + 1] = tree[tree.searchSubtree(position)]
    return replaced(individual, index, grafted(tree, position, nodes), limits)


@mutation
def mut_delete(
    individual: Trees, pset: gp.PrimitiveSetTyped, feedback: Feedback = Feedback(), rng: Random = GLOBAL_RANDOM
) -> Trees:
    """Remove a feature, or replace a subtree with a terminal, with equal probability."""
    grammar, index = Grammar.of(pset), feedback.pick(individual, rng)
    if rng.random() < 0.5 and len(individual) > 1:
        return without(individual, index)
    tree = individual[index]
    position = rng.choice([place for place, node in enumerate(tree) if pset.terminals[node.ret]])
    leaf = grammar.in_place_of(tree[position], grammar.draw_leaf(tree[position].ret, rng))
    return replaced(individual, index, grafted(tree, position, [leaf]))


@mutation
@on_features
def mut_insert_dimension(
    individual: Trees, pset: gp.PrimitiveSetTyped, limits: Limits = Limits(), rng: Random = GLOBAL_RANDOM
) -> Trees:
    """Add a random feature, if there is room for one."""
    if len(individual) >= limits.max_features:
        return list(individual)
    tree = type(individual[0])(Grammar.of(pset).grow_feature(limits.max_depth, rng))
    return [*individual, tree] if limits.admit([tree]) else list(individual)


@mutation
@on_features
def mut_delete_dimension(individual: Trees, feedback: Feedback = Feedback(), rng: Random = GLOBAL_RANDOM) -> Trees:
    """Remove a feature, unless it is the last."""
    return without(individual, feedback.pick(individual, rng)) if len(individual) > 1 else list(individual)
