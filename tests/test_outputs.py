"""No command or save loses a file."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from mgp import load
from mgp.cli import main
from mgp.files import write_atomically

MODEL = Path(__file__).parent / "model" / "version-1.json"
FIT = "fit tables/a.csv --target cost --max-evaluations 100"
WRITERS = {
    f"{FIT} --out": "out.json",
    "predict model.json tables/a.csv --keep kind --out": "out.csv",
    "export model.json --out": "out.txt",
    "export model.json --format latex --out": "out.tex",
    "export model.json --format numpy --out": "out.py",
    "export model.json --format spreadsheet --out": "out.txt",
    "report model.json --out": "out.html",
    "study boolean --problems 1 --runs 1 --jobs 1 --systems SYSTEM --csv": "out.csv",
    "advise bits.txt --plot": "out.pdf",
    "compare tables --target cost --methods sklearn.linear_model:Ridge --splits 2 --jobs 1 --out": "./summary.csv",
}
UNRELATED = {
    ".json": '{"format": "geo"}',
    ".csv": "method,cost\n1,2\n",
    ".txt": "=====\ncost = 3\n",
    ".tex": "\\documentclass{article}\n",
    ".py": "import numpy as np\n\n\ndef predict(X):\n    return X\n",
    ".html": '<!doctype html>\n<html lang="en">\n<title>Home</title>',
    ".pdf": "%PDF-1.4\nA thesis",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(MODEL, "model.json")
    Path("bits.txt").write_text("0111010000101101")
    Path("tables").mkdir()
    rows = (f"{1 + row / 8},{('plain', 'rough')[row % 2]},{2 + row / 4}\n" for row in range(24))
    Path("tables/a.csv").write_text("length,kind,cost\n" + "".join(rows))


@pytest.mark.parametrize(("command", "name"), WRITERS.items())
def test_only_an_unprotected_file_of_the_same_kind_is_replaced(command, name, capsys):
    from mgp.baselines import paper_systems

    path = Path(name)
    arguments = [next(iter(paper_systems())) if each == "SYSTEM" else each for each in command.split()]
    arguments.append("." if command.startswith("compare") else name)
    path.write_text(UNRELATED[path.suffix])
    assert main(arguments) == 1
    output, errors = capsys.readouterr()
    assert (output, path.read_text()) == ("", UNRELATED[path.suffix])
    assert f"{path} is not a" in errors

    path.write_text("")
    assert [main(arguments), main(arguments)] == [0, 0]
    assert path.stat().st_size

    path.chmod(0o444)
    before = path.stat().st_ino
    assert main(arguments) == 1
    assert f"{path} is write-protected" in capsys.readouterr().err
    assert path.stat().st_ino == before


def test_the_model_may_not_take_the_checkpoints_place(capsys):
    assert main(f"{FIT} --checkpoint fit.state --out tables/../fit.state".split()) == 1
    assert "will not be overwritten" in capsys.readouterr().err


def test_save_in_python_takes_the_same_care():
    model, before = load("model.json"), Path("tables/a.csv").read_text()
    model.save("model.json")
    with pytest.raises(FileExistsError, match="not an mgp model"):
        model.save("tables/a.csv")
    assert Path("tables/a.csv").read_text() == before


def test_a_fit_whose_save_fails_prints_its_formula_and_names_the_file(monkeypatch, capsys):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    assert main(f"{FIT} --out new.json".split()) == 1
    output, errors = capsys.readouterr()
    assert output.startswith("cost = 2*length")
    assert "new.json cannot be written: No space left" in errors
    assert sorted(os.listdir()) == ["bits.txt", "model.json", "tables"]


@pytest.mark.parametrize("stream", ["/dev/stdout", "/dev/fd/{}"])
def test_a_log_that_the_shell_opened_is_added_to(stream):
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        command = [sys.executable, "-m", "mgp", "export", "model.json", "--out", stream.format(log.fileno())]
        subprocess.run(command, stdout=log if stream == "/dev/stdout" else None, pass_fds=[log.fileno()], check=True)
    assert Path("log").read_text().startswith("earlier\ncost = ")


def killed_save(setup=""):
    script = f"""import os, signal
from mgp.files import write_atomically
{setup}
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
write_atomically("tables/a.csv", b"new")"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert Path("tables/a.csv").read_text().startswith("length")


def test_a_killed_save_leaves_nothing():
    try:
        os.close(os.open("tables", os.O_TMPFILE | os.O_WRONLY))
    except AttributeError, OSError:
        pytest.skip("This file system has no unnamed files")
    killed_save()
    assert os.listdir("tables") == ["a.csv"]


def test_without_unnamed_files_the_next_save_clears_up():
    killed_save("vars(os).pop('O_TMPFILE', None)")
    assert len(os.listdir("tables")) == 2
    write_atomically("tables/a.csv", b"new")
    assert os.listdir("tables") == ["a.csv"]
