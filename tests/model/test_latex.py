import shutil
import subprocess
from dataclasses import replace

import pytest

from mgp import Formula
from mgp.model.exports import to_latex
from mgp.model.latex_names import portable_name
from mgp.program.expression import ARITY

NAMES = ["α", "Δt (µs)", "ρ₀", "m·s⁻¹", "T (°C)", "größe", "Łódź", "x̄", "€/m²", "温度", "масса", "a|b_%#~^\\{", "😀"]


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("α", r"\alpha"),
        ("Δt (µs)", r"\Delta\text{t (}\mu\text{s)}"),
        ("ρ₀ s⁻¹", r"\rho{}_{\text{0}}\text{ s}{}^{\text{-1}}"),
        ("größe", r"\text{gr\"{o}\ss{}e}"),
        ("温", r"\text{[U+6E29]}"),
    ],
)
def test_names(name, latex):
    assert portable_name(name) == latex


def test_unicode_can_be_kept():
    assert to_latex(Formula.parse("温度"), keep_unicode=True) == r"\text{y} = \text{温度}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_any_name_and_function_compiles(tmp_path):
    formulas = [replace(Formula.parse(f"2*`{name}`^2 + 1/`{name}`"), target=name) for name in NAMES]
    formulas += [Formula.parse(f"{name}({', '.join('αβ'[:arity])})") for name, arity in ARITY.items() if name != "pow"]
    formulas.append(replace(formulas[0], expressions=formulas[0].expressions * 3, classes=("α", "é", "温")))
    lines = [each.to_latex() for each in formulas]
    # Every character of the alphabets and signs up to the arrows and operators
    lines += [portable_name("".join(map(chr, range(start, start + 8)))) for start in range(0, 0x2300, 8)]
    assert_compiles(lines, tmp_path)


def assert_compiles(lines, tmp_path):
    body = "\n".join(rf"\[{line}\]" for line in lines)
    page = rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "page.tex").write_text(page, "ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=200)
    assert done.returncode == 0, done.stdout[-1000:]
    assert b"Missing character" not in (tmp_path / "page.log").read_bytes()
