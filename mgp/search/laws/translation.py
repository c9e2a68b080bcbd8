"""Between laws and the user's language: expressions over their columns, in the primitives that they allow."""

from functools import reduce

from deap import gp

from mgp.engine.power_products import EXP, FUNCTIONS, LOG, RELU, SUM
from mgp.program.algebra import call, linear, product
from mgp.program.expression import Call, Expression, Product, Sum, Variable
from mgp.program.primitives import Real
from mgp.search.laws.nodes import Factor, Term, apply, prefix_order, total, whole
from mgp.search.laws.table import LawTable


class Language:
    def __init__(self, table: LawTable, primitives: tuple[str, ...] | None) -> None:
        self._table, self._primitives = table, primitives and set(primitives)
        self._variables = [Variable(column, place not in table.signed) for place, column in enumerate(table.columns)]
        self.functions = {SUM, *(function for function in range(EXP, len(FUNCTIONS)) if self._has(FUNCTIONS[function]))}

    def _has(self, *names: str) -> bool:
        return self._primitives is None or any(name in self._primitives for name in names)

    def allows(self, law: Factor) -> bool:
        if self._primitives is None:
            return True
        for node in prefix_order(law)[1:]:
            if isinstance(node, Term):
                powers = [exponent for exponent in node.exponents if exponent]
                is_allowed = len(powers) + len(node.factors) < 2 or self._has("mul")
            else:
                powers = [node.power]
                is_allowed = node.function in self.functions and (len(node.terms) < 2 or self._has("add", "sub"))
            if not (is_allowed and all(map(self._allows_power, powers))):
                return False
        return True

    def _allows_power(self, power: float) -> bool:
        size = abs(power)
        is_built = size == 1 or (size == 2 and self._has("square")) or (size == 0.5 and self._has("sqrt"))
        is_built |= self._has("mul") and (size % 1 == 0 or (size % 0.5 == 0 and self._has("sqrt")))
        return self._has("power") or (is_built and (power > 0 or self._has("div")))

    def primitive_set(self) -> gp.PrimitiveSetTyped:
        """Return the nodes in the form that DEAP's generators and mutations draw from."""
        pset, one = gp.PrimitiveSetTyped("laws", [], Real), self._table.constant(1)
        pset.terminals[Real] = [one, *map(self._table.variable, range(self._table.width))]
        pset.primitives[Real] = [
            whole(one, one),
            one._replace(factors=(whole(one), whole(one))),
            *(Factor(SUM, power, (one,)) for power in (-1.0, 2.0, 0.5) if self._allows_power(power)),
            *(Factor(function, 1.0, (one,)) for function in sorted(self.functions - {SUM})),
        ]
        pset.terms_count, pset.prims_count = len(pset.terminals[Real]), len(pset.primitives[Real])
        return pset

    def express(self, factor: Factor) -> Expression:
        """Return a factor, short of its power, as an expression."""
        argument = linear([(self._product(term), term.coefficient) for term in factor.terms])
        if factor.function == RELU:
            return call("max", argument, 0.0)
        return argument if factor.function == SUM else call(FUNCTIONS[factor.function], argument)

    def _product(self, term: Term) -> Expression:
        powers = [pair for pair in zip(self._variables, term.exponents, strict=True) if pair[1]]
        return product([*powers, *((self.express(factor), factor.power) for factor in term.factors)])

    def read(self, expression: Expression) -> Factor | None:
        """Return an expression as a law, if it can be one."""
        try:
            return whole(self._term(expression))
        except ValueError:  # A column or a function that the search does not have
            return None

    def _term(self, expression: Expression) -> Term:
        table = self._table
        match expression:
            case Variable(column):
                return table.variable(table.columns.index(column))
            case Sum(constant, terms):
                return total(table.constant(constant), *(self._term(term).scaled(scale) for term, scale in terms))
            case Product(factors):
                return reduce(Term.times, [total(self._term(base), power=power) for base, power in factors])
            case Call("pow", (base, exponent)):
                return apply(EXP, self._term(exponent).times(apply(LOG, self._term(base))))
            case Call("max", (first, second)):
                return total(apply(RELU, self._term(first), self._term(second).scaled(-1)), self._term(second))
            case Call(function, args):
                return apply(FUNCTIONS.index(function), self._term(args[0]))
        assert isinstance(expression, float)
        return table.constant(expression)
