"""Users' names in LaTeX's math mode, in ASCII that pdflatex sets with no package but amsmath."""

import re
import unicodedata
from itertools import groupby

_ESCAPES = {character: rf"\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
}


def _table(characters: str, commands: str) -> dict[str, str]:
    return dict(zip(characters, commands.split(), strict=True))


_ACCENTS = _table(
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "` ' ^ ~ = u . \" r H v d c"
)
_TEXT = (
    _ESCAPES
    | _table("ßæÆœŒøØłŁı", r"\ss{} \ae{} \AE{} \oe{} \OE{} \o{} \O{} \l{} \L{} \i{}")
    | _table("|£€¥§‰", r"\textbar{} \pounds{} \texteuro{} \textyen{} \S{} \textperthousand{}")
    | _table("–—−‐‘’“”⁄", "-- --- - - ` ' `` '' /")
    | _table("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "A B E Z H I K M N O P T X o")  # TeX has no commands for these Greek letters.
)
_MATH = _table(
    "αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
    r"\alpha \beta \gamma \delta \varepsilon \zeta \eta \theta \iota \kappa \lambda \mu \nu \xi \pi \rho \varsigma "
    r"\sigma \tau \upsilon \varphi \chi \psi \omega "
    r"\Gamma \Delta \Theta \Lambda \Xi \Pi \Sigma \Upsilon \Phi \Psi \Omega",
) | _table(
    "°′±×÷·⋅≤≥≈∞∂∆∇∑√→ħ",
    r"{}^{\circ} {}^{\prime} {\pm} {\times} {\div} {\cdot} {\cdot} {\leq} {\geq} {\approx} \infty \partial \Delta "
    r"\nabla \Sigma \surd {\to} \hbar",
)
_SCRIPTS = {"<super>": "^", "<sub>": "_"}
_LETTER_WITH_ACCENTS = re.compile(r"(.)([\u0300-\u036f]*)")


def unicode_name(name: str) -> str:
    """Leave the letters as they are, for a notebook or an engine that reads Unicode."""
    return rf"\text{{{' '.join(name.split()).translate(str.maketrans(_ESCAPES))}}}"


def portable_name(name: str) -> str:
    """A character that pdflatex lacks, such as a Cyrillic or Chinese one, is shown by its code point."""
    parts = []
    for script, run in groupby(" ".join(name.split()), _script):
        written = _on_one_line("".join(run))
        parts.append(f"{{}}{script}{{{written}}}" if script else written)
    return "".join(parts) or r"\text{}"


def _script(character: str) -> str:
    return _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0], "")


def _on_one_line(text: str) -> str:
    letters = _LETTER_WITH_ACCENTS.findall(unicodedata.normalize("NFKD", text))
    parts = []
    for is_math, run in groupby(letters, lambda pair: pair[0] in _MATH):
        if is_math:
            parts += [_MATH[letter] for letter, _ in run]
        else:
            parts.append(rf"\text{{{''.join(_in_text(*pair) for pair in run)}}}")
    return "".join(parts)


def _in_text(letter: str, accents: str) -> str:
    if not (letter in _TEXT or " " <= letter <= "~") or (accents and not letter.isalpha()):
        return "".join(f"[U+{ord(each):04X}]" for each in unicodedata.normalize("NFC", letter + accents))
    written = _TEXT.get(letter, letter)
    for accent in accents:
        if accent in _ACCENTS:  # A letter does without the others.
            written = rf"\{_ACCENTS[accent]}{{{written}}}"
    return written
