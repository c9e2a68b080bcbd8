"""Which columns, and which of their categories, must not become inputs. Each `fault_of` gives the reason, or None."""

import math
import re

import numpy as np
import pandas as pd

EMPTY, CONSTANT = "empty", "constant"
HANDFUL = 5  # A symbol that picks out so few rows says who they are, and fits their noise.
_FEW_CATEGORIES = 12  # So many are plausible in a table of any length: the months, say.
_MOST_WORDS = 6  # Of the typical name of a category
_YES_OR_NO = {"yes", "no", "y", "n", "true", "false"}

# These three match a column's name once it is in lower case, with a space between words.
_IDENTIFIER_NAME = re.compile(r"(.* )?(id|uuid|guid)|unnamed \d+|row ?(number|no)")
_COUNTER_NAME = re.compile(r"index|idx|row|no|#")  # Also the names of measurements
_PERSON = "patient|person|subject|participant|respondent|customer|client|user|employee|student"
_PERSONAL_NAME = re.compile(
    rf"(first|last|full|given|family|sur|{_PERSON})? ?names?|({_PERSON}) ?(id|code|number|no)?"
    r"|(.* )?(e ?mail|phone|address|ssn|mrn|notes?|comments?|remarks?)"
)
_CONTACT = re.compile(r"\w@[\w-]+\.[a-z]|https?://|[\da-f]{8}-[\da-f]{4}-|\d{3}\)?[ -]\d{2,4}[ -]\d{4}", re.IGNORECASE)
_BIRTH_NAME = re.compile(r".*(birth|\bborn\b|\bd ?o ?b\b|\bb ?da(y|te)\b).*")


def least_rows(rows: float, declared_categories: int = 0) -> float:
    """Return how many of the rows an indicator must hold on: over a handful, or in a small table a fair share."""
    share = min(0.1, 0.5 / declared_categories) if declared_categories else 0.1
    return min(HANDFUL + 1, max(2, share * rows))


def is_date_of_birth(name: str) -> bool:
    return bool(_BIRTH_NAME.fullmatch(_words(name)))


def fault_of_numbers(name: str, numbers: np.ndarray, repeats: np.ndarray) -> str | None:
    known = ~np.isnan(numbers)
    present = numbers[known]
    if not len(present):
        return EMPTY
    if known.all() and present.min() == present.max():
        return CONSTANT
    if len(present) < len(numbers) and repeats[known].sum() < least_rows(repeats.sum()):
        return "empty on all but a handful of rows"
    if _is_numeric_identifier(name, present):
        return "an identifier, by its name and its whole numbers"
    return None


def _is_numeric_identifier(name: str, numbers: np.ndarray) -> bool:
    words = _words(name)
    if _IDENTIFIER_NAME.fullmatch(words):
        return not (numbers % 1).any() and len(pd.unique(numbers)) > 0.9 * len(numbers)
    if _COUNTER_NAME.fullmatch(words) and name != "NO":  # Nitric oxide
        # Row numbers never repeat, and lie close together even after a split has taken some away.
        return not (numbers % 1).any() and len(pd.unique(numbers)) == len(numbers) > np.ptp(numbers) / 3
    return False


def fault_of_text(name: str, counts: pd.Series, is_declared: bool) -> str | None:
    """`counts` has the rows of each text. A column that is declared a category is not taken for anything else."""
    present, least = counts.drop("", errors="ignore"), least_rows(counts.sum(), len(counts) * is_declared)
    if len(counts) == 1:
        return CONSTANT if len(present) else EMPTY
    # "Student" or "client" with yes and no says what someone is, and not who.
    if not (is_declared or all(text.lower() in _YES_OR_NO for text in present.index)):
        if _IDENTIFIER_NAME.fullmatch(_words(name)) or _PERSONAL_NAME.fullmatch(_words(name)):
            return "an identifier or free text, by its name"
        is_scattered = present[present < least].sum() > present.sum() / 2
        if is_scattered or len(present) > max(_FEW_CATEGORIES, math.sqrt(present.sum())):
            return "an identifier or free text, with few rows for each value"
        words = np.median([len(text.split()) for text in present.index])
        if words > _MOST_WORDS or any(map(_CONTACT.search, present.index)):
            return "an identifier or free text, by its sentences or addresses"
    if (counts >= least).sum() < 2:
        return "no second category has more than a handful of rows"
    return None


def _words(name: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.:-]", " ", name).lower().split())
