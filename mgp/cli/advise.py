"""Predict how well each system will do on a table of data or a truth table, without running any."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mgp.cli.layout import add_layout_options, layout_of
from mgp.files import PLOT, check_writable, write_figure

if TYPE_CHECKING:
    from mgp.performance import Advisor
    from mgp.problems import Problem


def add_to(commands: Any) -> None:
    parser = commands.add_parser("advise", help="rank systems for a problem without running them", description=__doc__)
    parser.add_argument(
        "problem",
        type=Path,
        help="a table, in any form that `mgp fit` reads; or one line of a truth table's 0s and 1s",
    )
    parser.add_argument("--target", help="the output column (default: the last)")
    parser.add_argument("--categories", nargs="+", default=[], metavar="COLUMN", help="read these as categories")
    parser.add_argument("--ignore", nargs="+", default=[], metavar="COLUMN", help="leave these out")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--study", type=Path, help="learn from this file of `mgp study`, in place of the shipped models"
    )
    source.add_argument("--models", type=Path, help="use these models, which Advisor.save wrote from any study")
    parser.add_argument("--run", action="store_true", dest="run_best", help="then run the best system once")
    parser.add_argument("--seed", type=int, default=0, help="of that run, and the one that --study was made with")
    parser.add_argument("--plot", type=Path, help="also draw the ranking here, as .png, .svg or .pdf")
    add_layout_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from mgp.performance.reading import read_problem
    from mgp.performance.scores import MEASURES

    if options.plot:
        check_writable(options.plot, options.problem, options.study, options.models, kind=PLOT)
    problem = read_problem(
        options.problem, options.target, ignore=options.ignore, categories=options.categories, **layout_of(options)
    )
    if problem.kind == "regression":
        output = repr(options.target) if options.target else "the last column"
        print(f"Rows: {len(problem.y):,}. Inputs: {len(problem.names)}. Output: {output}.")
    advisor = _advisor(options, problem)
    ranking, measure = advisor.rank(problem), MEASURES[advisor.measure]
    print(f"Predicted {measure}, with a 90% interval:\n")
    print(ranking.rename_axis(None).to_string(float_format="{:.2f}".format))
    print(f"\n{measure.definition}")
    print("Each model learnt from so many problems, with at least so many runs on each.")
    if (ranking.runs == 1).any():
        print("With 1 run, the interval also holds the luck of a single run, so it is wide.")
    is_outranked = (measure.sign * ranking[advisor.measure]).argmax() > 0
    reason = " (the best overall; leads as small as the others' here did not hold up in training)"
    print(f"Best guess: {ranking.index[0]}{reason if is_outranked else ''}")
    if options.plot:
        from mgp.performance.plots import plot_ranking

        write_figure(options.plot, plot_ranking(ranking).figure)
    if options.run_best:
        name, result = advisor.run_best(problem, seed=options.seed)
        outcome = _outcome(advisor.measure, problem, result)
        print(f"\n{name} {outcome} in {result.evaluations:,} evaluations:\n{result.program}")


def _outcome(measure: str, problem: "Problem", result: Any) -> str:
    from mgp.problems.measures import rmse

    if result.success:
        return "solved it"
    if measure == "relative_error":
        error = rmse(problem.y, result.predict(problem.X)) / problem.y.std()
        if error > 1:  # The measure, as it was just defined to the user, stops at 1.
            return f"did worse than a constant on its training rows, with {error:.3g} times the RMSE,"
        return f"reached a relative error of {error:.3g} on its training rows"
    return f"reached an NBRF of {result.nbrf:.3g}"


def _advisor(options: argparse.Namespace, problem: "Problem") -> "Advisor":
    from mgp.performance import Advisor

    if options.models:
        return Advisor.load(options.models)
    if not options.study:
        return Advisor.shipped(problem)

    from mgp.baselines import paper_systems
    from mgp.performance.scores import collect_scores, usual_measure
    from mgp.studies import paper
    from mgp.studies.study import Study

    if not options.study.is_file():
        raise ValueError(f"There is no study file {options.study}")
    # A study file holds digests of its problems, so only those that can be made again can be learnt from.
    kind, make = (
        ("boolean", paper.boolean_problems) if problem.kind == "boolean" else ("rational", paper.rational_problems)
    )
    study = Study(options.study, paper_systems(), make(), runs=2**31, seed=options.seed)
    if (results := study.results()).empty:
        raise ValueError(
            f"{options.study} has no runs of `mgp study {kind} --seed {options.seed}`. For a study of your own systems "
            "or problems, call Advisor.from_study(study).save(path) in Python, and give that file as --models"
        )
    measure = usual_measure(problem)
    return Advisor.from_scores(collect_scores(results, measure), study.problems, measure)
