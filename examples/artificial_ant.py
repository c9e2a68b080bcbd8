"""An ant that must follow a broken trail of food: a problem with no table, and primitives that act."""

from deap import gp

from mgp.baselines import GP, CustomProblem

TRAIL = """
.####.......
....#.......
....#..##.#.
....#.#....#
....##.....#
............
...........#
..#.###.##..
"""
ROWS = TRAIL.split()
FOOD = frozenset(complex(x, y) for y, row in enumerate(ROWS) for x, cell in enumerate(row) if cell == "#")


class Ant:
    def __init__(self):
        self.place, self.heading, self.food, self.steps = 0j, 1 + 0j, set(FOOD), 0

    def ahead(self):
        place = self.place + self.heading
        return complex(place.real % len(ROWS[0]), place.imag % len(ROWS))


# Each terminal is an action, and each primitive makes an action of others.
def forward(ant):
    ant.place, ant.steps = ant.ahead(), ant.steps + 1
    ant.food.discard(ant.place)


def left(ant):
    ant.heading, ant.steps = ant.heading * -1j, ant.steps + 1


def right(ant):
    ant.heading, ant.steps = ant.heading * 1j, ant.steps + 1


def if_food_ahead(then, otherwise):
    return lambda ant: then(ant) if ant.ahead() in ant.food else otherwise(ant)


def both(first, second):
    return lambda ant: (first(ant), second(ant))


def food_left(action):
    ant = Ant()
    while ant.food and ant.steps < 150:
        action(ant)
    return len(ant.food)


pset = gp.PrimitiveSet("ant", 0)
for primitive in (if_food_ahead, both):
    pset.addPrimitive(primitive, 2)
for terminal in (forward, left, right):
    pset.addTerminal(terminal)

system = GP(pset=pset, population_size=200, tournament_size=5, mutation_rate=0.1, max_depth=4, max_height=8)
result = system.run(CustomProblem(food_left), seed=0)
print(f"{result.error:.0f} of {len(FOOD)} pieces left, after {result.evaluations} programs")
print(result.program)
