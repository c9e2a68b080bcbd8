"""Read dates and durations, as people write them, as numbers of days.

The NumPy export carries this source, so it is ASCII and needs only the standard library.
"""

import re
from datetime import datetime, timedelta

EPOCH = datetime(2001, 1, 1)  # A year and a week both start here.

_MONTHS = "january february march april may june july august september october november december"
_MONTH = r"(?P<month>(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*)\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<year>\d{4}|\d\d)"
_CLOCK = r"(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
_TIME = rf"(?:(?:t|,? +){_CLOCK} ?(?P<half>[ap]m)? ?(?:[+-]\d\d:?(?:\d\d)?|z|utc|gmt|[a-z]{{1,3}}t)?)?"
_DATES = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{day}{_TIME}", re.IGNORECASE)
    for day in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        rf"(?!\d\.\d\d?\.\d\d$)(?P<first>\d\d?)([-/.])(?P<next>\d\d?)\2{_YEAR}",  # 1.2.10 is a version.
        rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_MONTH} {_DAY},? {_YEAR}",
        rf"{_MONTH}[- ](?P<year>\d{{4}})",
        r"(?P<year>(?:1[6-9]|20)\d\d)[-/](?P<month>0[1-9]|1[0-2])",
        r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
    )
]
_DURATION = re.compile(rf"(?:(?P<days>-?\d+) days?,? ?\+?)?(?:(?=.*:.*:){_CLOCK})?")


def date_parts(text: str) -> dict[str, str] | None:
    """Return the named parts of a text that has the shape of a date."""
    return next((match.groupdict("") for shape in _DATES if (match := shape.fullmatch(text))), None)


def days_of_date(text: str, order: str) -> float | None:
    """Return the days since `EPOCH`, by the clock as it is written. `order` is "day first" or "month first"."""
    if not (parts := date_parts(text.lower())):
        return None
    if "first" in parts:
        parts["day"], parts["month"] = (parts["first"], parts["next"])[:: 1 if order == "day first" else -1]
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        if 50 <= year < 69:  # Either century is likely.
            return None
        year += 2000 if year < 50 else 1900
    month = parts.get("month") or str(3 * int(parts["quarter"]) - 2)
    numbers = [number for number, name in enumerate(_MONTHS.split(), 1) if name.startswith(month)]
    hour = hour % 12 + 12 * (parts["half"] == "pm") if parts["half"] else hour
    try:
        moment = datetime(year, numbers[0] if numbers else int(month), int(parts.get("day", 1)), hour)
    except ValueError, OverflowError:
        return None
    return (moment - EPOCH) / timedelta(days=1) + _minutes(parts) / 1440


def days_of_duration(text: str) -> float | None:
    if not (text and (match := _DURATION.fullmatch(text))):
        return None
    parts = match.groupdict("0")
    return float(parts["days"]) + float(parts["hour"]) / 24 + _minutes(parts) / 1440


def _minutes(parts: dict[str, str]) -> float:
    return float(parts["minute"] or 0) + float(parts["second"] or 0) / 60


def readings(texts: list[str], order: str) -> dict[str, list[float | None]]:
    """Return the days under each order that reads the most texts. If the order makes no difference, its name is empty.

    `order` is one that is known already, or "duration", or empty.
    """
    if order == "duration":
        return {order: list(map(days_of_duration, texts))}
    if order or not any("first" in (date_parts(text) or ()) for text in texts):
        return {order: [days_of_date(text, order) for text in texts]}
    found = {each: [days_of_date(text, each) for text in texts] for each in ("day first", "month first")}
    if found["day first"] == found["month first"]:
        return {"": found["day first"]}
    fewest = min(days.count(None) for days in found.values())
    return {each: days for each, days in found.items() if days.count(None) == fewest}
