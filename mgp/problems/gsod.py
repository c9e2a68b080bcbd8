"""Read NOAA's Global Surface Summary of the Day."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd


class _Field(NamedTuple):
    span: tuple[int, int]  # In the fixed-width format
    missing: float


_VARIABLES = {
    "WDSP": _Field((78, 83), 999.9),
    "TEMP": _Field((24, 30), 9999.9),
    "DEWP": _Field((35, 41), 9999.9),
    "VISIB": _Field((68, 73), 999.9),
    "MXSPD": _Field((88, 93), 999.9),
    "MAX": _Field((102, 108), 9999.9),
}
_SPANS = {"STATION": (0, 12), "DATE": (14, 22)} | {name: field.span for name, field in _VARIABLES.items()}


def read_gsod(*paths: str | PathLike[str]) -> "pd.DataFrame":
    """Read one station's files, ``.csv`` or fixed-width ``.op``, gzipped or not, into a table indexed by date.

    Its columns are wind speed, temperature, dew point, visibility, and the day's highest wind speed and temperature,
    under NOAA's names and in its units. A missing value is NaN.
    """
    import pandas as pd  # Here and not above, because a worker that only runs problems has no use for it.

    if not paths:
        raise ValueError("read_gsod needs at least one file")
    table = pd.concat([_read(Path(path)) for path in paths]).sort_index(kind="stable")
    stations = table.pop("STATION").str.replace(" ", "").str.zfill(11).unique()
    if len(stations) > 1:
        raise ValueError(f"The files must be of one station, but they hold {stations[0]} and {stations[1]}")
    if table.index.has_duplicates:
        raise ValueError(f"The files report {table.index[table.index.duplicated()][0].date()} more than once")
    return table


def _read(path: Path) -> "pd.DataFrame":
    import pandas as pd

    try:
        if ".csv" in path.name.lower():
            cells = pd.read_csv(path, dtype=str, usecols=list(_SPANS), index_col=False)
        else:
            cells = pd.read_fwf(
                path, colspecs=list(_SPANS.values()), names=list(_SPANS), dtype=str, compression="infer"
            )
            cells = cells[cells["DATE"] != "YEARMODA"]
        cells = cells.dropna(how="all")
        if cells.empty:
            raise ValueError("it holds no days")
        # Any other way of writing a date could be read with its day and month exchanged.
        dates = cells["DATE"].fillna("").str.strip()
        for date in dates[~dates.str.fullmatch(r"\d{8}|\d{4}-\d\d-\d\d([ T]00:00.*)?")][:1]:
            raise ValueError(f"{date!r} is not a date such as 2019-01-31 or 20190131")
        table = cells[list(_VARIABLES)].astype(float).set_axis(pd.to_datetime(dates, format="ISO8601"))
    except ValueError as error:
        raise ValueError(f"{path} cannot be read as GSOD: {error}") from None
    table = table.mask(table == [field.missing for field in _VARIABLES.values()])
    return table.assign(STATION=cells["STATION"].to_numpy())
