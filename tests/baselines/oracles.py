"""Plain interpreters of each kind of program, which share no code with the systems."""

import numpy as np

FUNCTIONS = {
    "and_": np.logical_and,
    "or_": np.logical_or,
    "nand": lambda a, b: np.logical_not(np.logical_and(a, b)),
    "nor": lambda a, b: np.logical_not(np.logical_or(a, b)),
    "xor": np.logical_xor,
    "not_": np.logical_not,
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "pdiv": lambda a, b: np.where(np.abs(b) < 0.001, a, np.divide(a, b)),
    "sin": np.sin,
    "cos": np.cos,
    "exp": np.exp,
    "log": lambda a: np.log(np.abs(a)),
    "sqrt": lambda a: np.sqrt(np.abs(a)),
    "square": np.square,
}


@np.errstate(all="ignore")
def printed_output(program, problem):
    """Run the text of a program as Python."""
    namespace = FUNCTIONS | dict(zip(problem.names, problem.X.T, strict=True))
    *assignments, last = str(program).splitlines()
    exec("\n".join(assignments), namespace)
    return np.broadcast_to(eval(last, namespace), problem.y.shape)


@np.errstate(all="ignore")
def error_of(output, problem):
    error = np.abs(np.asarray(output, float) - problem.y).sum()
    return error if np.isfinite(error) else np.inf


def gene_text(gene):
    """Read a gene level by level, as Ferreira does."""
    first_child = 1 + np.cumsum([0] + [node.arity for node in gene])

    def text(place):
        return gene[place].format(*map(text, range(first_child[place], first_child[place + 1])))

    return text(0)
