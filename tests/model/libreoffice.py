import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mgp.model.spreadsheet import row_of_cells


def computed(cases, folder):
    """Return what LibreOffice shows for each formula beside each of its rows."""
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice")
    book = openpyxl.Workbook()
    for number, (formula, rows) in enumerate(cases):
        sheet = book.create_sheet(str(number))
        for place, row in enumerate(rows.to_numpy(object).tolist(), 1):
            text = formula.to_spreadsheet(row_of_cells(tuple(rows.columns), place))
            sheet.append([*(None if pd.isna(cell) else cell for cell in row), text])
    book.save(folder / "formulas.xlsx")
    command = ["soffice", "--headless", "--convert-to", "xlsx", "--outdir", folder / "out", folder / "formulas.xlsx"]
    subprocess.run(command, check=True, capture_output=True, timeout=200)
    sheets = openpyxl.load_workbook(folder / "out" / "formulas.xlsx", data_only=True).worksheets[1:]
    return [np.array([row[-1] for row in sheet.values], object) for sheet in sheets]
