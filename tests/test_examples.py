import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def output_of(tmp_path):
    def run(name):
        done = subprocess.run([sys.executable, EXAMPLES / name], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_the_laptop_script_finds_the_law(output_of):
    assert float(re.search(r"Held-out R²: (.*)", output_of("laptop.py"))[1]) > 0.995


def test_the_cluster_study_shows_that_selection_helps(output_of, tmp_path):
    pytest.importorskip("ray")
    output_of("cluster_study.py")
    success = pd.read_csv(tmp_path / "tournaments.csv").groupby("tournament_size").success.agg(["mean", "size"])
    assert success["size"].tolist() == [60] * 3
    assert success["mean"][7] > success["mean"][1] + 0.3


def test_the_new_mutation_ends_in_a_table_and_a_figure(output_of, tmp_path):
    assert len(re.findall("duplicate .* (?:better|worse|unclear)", output_of("new_mutation.py"))) == 3
    assert (tmp_path / "mutations.png").stat().st_size


def test_the_deap_project_finds_both_features(output_of):
    assert re.fullmatch(r"Features: mul\((x0, x1|x1, x0)\) sin\(x2\)\n", output_of("deap_project.py"))


def test_a_typed_rule_of_own_primitives_holds_on_new_rows(output_of):
    assert float(re.search(r"new rows: (.*)", output_of("own_primitives.py"))[1]) > 0.95


def test_the_ant_eats_the_whole_trail(output_of):
    assert output_of("artificial_ant.py").startswith("0 of 22 pieces left")


def test_the_custom_system_is_predictable(output_of):
    papers, ours = map(float, re.findall(r"RSE (\S+)", output_of("custom_system.py")))
    assert max(papers, ours) < 0.4


def test_the_turbine_table_is_what_its_script_makes(tmp_path):
    script = tmp_path / "make.py"
    script.write_text((EXAMPLES / "make_turbine_table.py").read_text())
    subprocess.run([sys.executable, script], check=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "turbine.csv"), pd.read_csv(EXAMPLES / "turbine.csv"))
