"""Compiled evaluation of a user's primitives gives what Python gives, to the last bit."""

import itertools
import math
import operator
import pickle
import random
import warnings
from functools import partial

import numba
import numpy as np
import pytest
from deap import algorithms, base, gp, tools
from sklearn import metrics

from mgp.baselines import Evaluator, SlowEvaluationWarning
from mgp.baselines.encodings import Tree
from mgp.baselines.library import REWRITTEN
from mgp.baselines.own_program import OwnProgram
from tests.baselines import sets
from tests.baselines.sets import choose, divide, outputs_in_deap, untyped

pytestmark = pytest.mark.filterwarnings("error::mgp.baselines.SlowEvaluationWarning")

NUMBERS = [True, False, 0, 1, -3, 7, 2**31, 0.0, -0.0, 0.5, -2.5, 3.0, 1e-320, 800.0, -1e308, math.inf, math.nan]
NUMPY_NUMBERS = [np.True_, np.int64(0), np.int64(-2), np.float64(0), np.float64(-2.5)]
SCALE, WEIGHTS = 2.5, [1, 0.5]


def guarded_log(x):
    try:
        return math.log(x)
    except ValueError:
        return 0


def guarded_power(a, b):
    try:
        return abs(a) ** b if b < 50 else 0
    except OverflowError:
        return -1
    except ZeroDivisionError:
        return -2.0


def array_or_number(a, b):
    with np.errstate(divide="ignore", invalid="ignore"):
        quotient = np.divide(a, b)
    if isinstance(quotient, np.ndarray):
        quotient[~np.isfinite(quotient)] = 1
        return quotient
    return quotient if np.isfinite(quotient) else 1


def horner(x, rounds=3):
    total = 0
    for weight in WEIGHTS * rounds:
        total = total * x + weight
    return divide(total, SCALE)


def logistic(x):
    from math import exp

    return 1 / (1 + exp(-x))


def scaled_by(factor):
    return lambda x: factor * x


_TWO = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift lt le eq ne ge gt"
BINARY = [
    *(getattr(operator, name) for name in _TWO.split()),
    *(min, max, math.atan2, math.copysign, math.pow, math.fmod, math.log, divide, guarded_power, array_or_number),
    *(function for function in REWRITTEN if getattr(function, "nin", 0) == 2),
    lambda a, b: (a and b) or 2,
    lambda a, b: sum(divmod(a, b)),
    lambda a, b: np.where(np.abs(b) > 0.001, np.divide(a, b), 1.0),
    lambda a, b: np.clip(a, -1, 1) if 0 < b <= 1 else choose(a, b, 3),
]
UNARY = [
    *(operator.neg, operator.pos, operator.invert, operator.not_, abs, round, math.floor, math.ceil, math.trunc),
    *(each for each in REWRITTEN if each not in (*BINARY, np.where, np.clip, divmod)),
    *(math.log, guarded_log, horner, scaled_by(3), partial(divide, 2)),
    logistic,
    lambda x: np.nan_to_num(np.log(x), nan=1, neginf=-1),
    lambda x: 1 if isinstance(x, bool) else 2 if isinstance(x, int | str) else 3,
]


def reveal(x):
    """Tell apart the numbers that a double does not, so that a wrong type is a wrong output."""
    return sum(2**bit * isinstance(x, kind) for bit, kind in enumerate([bool, int, float, np.generic, np.integer]))


@pytest.fixture
def in_python(monkeypatch):
    """The programs that were left to Python."""
    programs, predict = [], OwnProgram.predict
    monkeypatch.setattr(OwnProgram, "predict", lambda self, X: programs.append(str(self)) or predict(self, X))
    return programs


def outcome(function, *arguments):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return function(*arguments)
    except TypeError:
        return "TypeError"


@pytest.mark.parametrize(("function", "arity"), [*zip(UNARY, itertools.repeat(1)), *zip(BINARY, itertools.repeat(2))])
def test_each_function_has_pythons_value_type_and_exceptions(function, arity, in_python):
    pset, numbers = untyped(1, (function, arity, "f"), (reveal, 1)), NUMBERS + NUMPY_NUMBERS
    for index, number in enumerate(numbers):
        pset.addTerminal(number, f"n{index}")
    evaluator, cases = Evaluator(pset, [[0.0]], [0]), list(itertools.product(range(len(numbers)), repeat=arity))
    is_numpy = function.__class__ is np.ufunc or "np" in getattr(getattr(function, "__code__", 0), "co_names", ())
    for case in cases:
        if function in (operator.pow, operator.lshift) and numbers[case[1]] == 2**31:
            continue  # It would take gigabytes.
        if function in (round, math.trunc) and case[0] >= len(NUMBERS):
            continue  # Some of NumPy's types lack these.
        tree = gp.PrimitiveTree([pset.mapping[name] for name in ("f", *(f"n{index}" for index in case))])
        for each in [tree] if is_numpy else [tree, gp.PrimitiveTree([pset.mapping["reveal"], *tree])]:
            ours, theirs = outcome(evaluator.outputs, [each]), outcome(outputs_in_deap, each, pset, [[0.0]])
            if repr(np.ravel(ours).tolist()) != repr(np.ravel(theirs).tolist()):
                # NumPy has its own elementary functions, which may round the other way.
                assert is_numpy or any(numbers[index].__class__.__module__ == "numpy" for index in case), (
                    case,
                    ours,
                    theirs,
                )
                np.testing.assert_allclose(ours[0], theirs, rtol=1e-15, err_msg=str([numbers[index] for index in case]))
    is_bitwise = function.__class__ is type(abs) and function.__name__[:2] in ("an", "or", "xo", "ls", "rs", "in")
    assert len(in_python) < (1.9 if is_bitwise else 0.5) * len(cases)


def integers():
    functions = [(getattr(operator, name), 2) for name in ("mul", "sub", "floordiv", "mod", "xor", "gt")]
    pset = untyped(
        2, *functions, (operator.invert, 1), terminals=[True], ephemeral=partial(random.randint, -(10**9), 10**9)
    )
    return pset, np.random.default_rng(0).integers(-999, 999, (7, 2))


def mixed():
    functions = (np.multiply, 2), (np.greater, 2), (divide, 2), (guarded_power, 2), (guarded_log, 1), (math.atan2, 2)
    pset = untyped(1, *functions, (operator.mul, 2), (math.cosh, 1), (choose, 3), terminals=[0, -1, 0.25])
    return pset, np.arange(-3.0, 4.0)[:, None]


@pytest.mark.parametrize("make", [sets.curve, sets.gates, sets.classifier, integers, mixed])
def test_random_trees_give_the_outputs_of_gp_compile(make, in_python):
    random.seed(0)
    pset, problem = make()
    X = getattr(problem, "X", problem)
    trees = [gp.PrimitiveTree(gp.genHalfAndHalf(pset, 0, 4)) for _ in range(150)]
    rows = [[bool(x) if kind is bool else x for kind, x in zip(pset.ins, row, strict=True)] for row in X.tolist()]
    expected = np.array([outputs_in_deap(tree, pset, rows) for tree in trees])
    np.testing.assert_array_equal(Evaluator(pset, X, np.zeros(len(X))).outputs(trees), expected)
    assert len(in_python) <= (50 if make in (integers, mixed) else 0)
    assert len(in_python) or make is not integers  # Its products outgrow a double.


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("absolute", lambda y, output: np.abs(y - output).sum()),
        ("mae", metrics.mean_absolute_error),
        ("squared", lambda y, output: np.square(y - output).sum()),
        ("mse", metrics.mean_squared_error),
        ("rmse", metrics.root_mean_squared_error),
        ("wrong", lambda y, output: (y != output).sum()),
        ("log_loss", lambda y, output: metrics.log_loss(y, 1 / (1 + np.exp(-output)))),
        (lambda output, y: np.abs(output - y).max(), metrics.max_error),
        (lambda output, y: (output - y) ** 2 / len(y), metrics.mean_squared_error),
    ],
)
def test_losses(loss, expected):
    pset, x = sets.curve()[0], np.arange(-100, 101) / 50
    evaluator = Evaluator(pset, x, x > 0.7, loss)
    tree, failing = (gp.PrimitiveTree.from_string(text, pset) for text in ("sub(x, 1)", "sin(exp(mul(x, 999)))"))
    assert evaluator(tree) == (pytest.approx(expected(x > 0.7, x - 1)),)
    assert evaluator.errors([failing, tree]).tolist() == [math.inf, evaluator(tree)[0]]


def test_a_stock_loop_makes_the_same_run_with_the_evaluator():
    pset, problem = sets.gates()

    def run(make_evaluate):
        random.seed(1)
        toolbox = base.Toolbox()
        toolbox.register("evaluate", make_evaluate())
        toolbox.register("select", tools.selTournament, tournsize=3)
        toolbox.register("mate", gp.cxOnePoint)
        toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genGrow, min_=0, max_=2), pset=pset)
        first = [Tree(gp.genFull(pset, 1, 3)) for _ in range(30)]
        last, _ = algorithms.eaSimple(first, toolbox, 0.7, 0.2, 6, verbose=False)
        return [(str(tree), tree.fitness.values) for tree in last]

    stock = run(lambda: lambda tree: (sets.error_in_deap(tree, pset, problem),))
    assert run(lambda: pickle.loads(pickle.dumps(Evaluator(pset, problem.X, problem.y, "wrong")))) == stock


def test_an_evaluator_takes_more_constants_than_it_has_symbols(in_python):
    pset = untyped(1, (lambda *terms: sum(terms), 16, "total"), ephemeral=random.random)
    evaluator, total, constant = Evaluator(pset, [0.0], [0]), pset.mapping["total"], pset.mapping["constant"]
    for _ in range(230):
        tree = [total, *(node for _ in range(16) for node in (total, *(constant() for _ in range(16))))]
        assert evaluator(tree)[0] == pytest.approx(sum(node.value for node in tree if not node.arity))
    assert not in_python


def halvings(x):
    count = 0
    while abs(x) > 1:
        x, count = x / 2, count + 1
    return count


def counting(x):
    global CALLS
    CALLS = x
    return x


def protected(function):
    """Catch everything, which must not hide that the function cannot be traced."""

    def call(x):
        try:
            return function(x)
        except:  # noqa: E722
            return 0

    return call


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (halvings, "loops for as long as its arguments say"),
        (counting, "sets a global variable"),
        (protected(lambda x: (10, 20)[x > 0]), "uses a number as an index"),
        (protected(lambda x: np.clip(x, a_min=0, a_max=1)), "gives numpy.clip unusual arguments"),
        (protected(lambda x: pow(int(x), 2, 7)), "modular power"),
        (protected(lambda x, seen=[]: seen.append(x) or x), "changes the list"),
        (protected(lambda x: np.add.reduce([x, x])), "uses numpy.add.reduce"),
        (lambda x: x + 0 * random.random(), "uses random.random"),
        (lambda x: len(str(x)), "uses str"),
        (lambda x: type(x) is float, "compares with `is`"),
        (lambda x: x.real, "attribute 'real'"),
        (lambda x: round(x, 1), "digits"),
        (math.lgamma, "neither plain Python nor known"),
    ],
)
def test_what_cannot_be_compiled_still_runs_and_says_why(function, reason):
    pset, rows = untyped(1, (function, 1, "odd"), (operator.mul, 2)), [[-2.5], [0.25], [40.0]]
    tree = gp.PrimitiveTree.from_string("mul(odd(ARG0), ARG0)", pset)
    with pytest.warns(SlowEvaluationWarning, match=f"the primitive 'odd' .*{reason}") as caught:
        outputs = Evaluator(pset, rows, [0, 0, 0]).outputs([tree, tree])
    assert len(caught) == 1 and (outputs == outputs_in_deap(tree, pset, rows)).all()


def test_a_numba_function_is_called_as_it_is(in_python):
    @numba.njit
    def steps(x, y):
        count = 0
        while abs(x) > 1:
            x, count = x / 2, count + 1
        return count + int(1 / y)

    pset, rows = untyped(2, (steps, 2), (operator.mul, 2), (operator.and_, 2)), [[-9.0, 0.25], [300.0, 0.0]]
    texts = "and_(steps(mul(ARG0, ARG0), ARG0), steps(ARG0, ARG0))", "steps(ARG0, ARG1)"
    trees = [gp.PrimitiveTree.from_string(text, pset) for text in texts]
    outputs = Evaluator(pset, rows, [0, 0]).outputs(trees)
    np.testing.assert_array_equal(outputs, [outputs_in_deap(tree, pset, rows) for tree in trees])
    assert in_python == [texts[1]]  # It divides by zero.


def test_a_complex_number_is_a_failure_of_arithmetic_and_another_type_error_names_its_row():
    pset = untyped(1, (operator.pow, 2), (math.sin, 1), (operator.xor, 2), ephemeral=partial(np.float64, 0.5))
    evaluator = Evaluator(pset, [-4.0, 4.0], [0, 0])
    root, xor = (gp.PrimitiveTree.from_string(text, pset) for text in ("sin(pow(ARG0, 0.5))", "xor(ARG0, ARG0)"))
    np.testing.assert_array_equal(evaluator.outputs([root]), [[math.nan, math.sin(2)]])
    with pytest.raises(TypeError, match=r"xor\(ARG0, np.float64\(0.5\)\) raised this on the arguments \(-4.0,\)"):
        evaluator([*xor[:2], pset.mapping["constant"]()])


def test_bad_input_names_its_cause():
    (pset, problem), typed = sets.curve(), sets.classifier()[0]
    evaluator, x = Evaluator(pset, problem.X, problem.y), gp.PrimitiveTree.from_string("x", pset)
    for attempt, message in [
        (lambda: Evaluator(pset, [[1, 2]], [1]), "takes 1 arguments, but X has 2 columns"),
        (lambda: Evaluator(typed, [[1, 2, 0.5]], [1]), "ARG2 is of type bool, but its column holds 0.5"),
        (lambda: Evaluator(pset, [1], [1], "huber"), "must be one of 'absolute'"),
        (lambda: Evaluator([pset, pset], [1], [1]), "ADFs are not supported"),
        (lambda: Evaluator(pset, [1], [1], lambda outputs, y: [1, 2])(x), "must return a number, or one for each"),
        (lambda: evaluator([x, x]), "must be one tree"),
        (lambda: evaluator(gp.PrimitiveTree.from_string("lt(ARG0, ARG1)", typed)), "'lt', which is not in"),
        (lambda: evaluator([*x, *x]), "exactly its arguments"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            attempt()
