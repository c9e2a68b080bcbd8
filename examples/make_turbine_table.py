"""Write turbine.csv: made-up readings of small wind turbines, whose power follows a known law with 2% noise."""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 400

rng = np.random.default_rng(0)
table = pd.DataFrame(
    {
        "wind_speed": rng.uniform(4, 12, ROWS).round(2),
        "blade_length": rng.uniform(2, 6, ROWS).round(2),
        "air_density": rng.uniform(1.0, 1.35, ROWS).round(3),
        "humidity": rng.uniform(20, 95, ROWS).round(),  # Plays no part.
    }
)
watts = 0.4 * 0.5 * table.air_density * np.pi * table.blade_length**2 * table.wind_speed**3
table["power"] = (watts * rng.normal(1, 0.02, ROWS)).round(1)
table.to_csv(Path(__file__).with_name("turbine.csv"), index=False)
