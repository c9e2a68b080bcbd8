"""Find a formula for a table, check it on rows that it has not seen, and keep it."""

from pathlib import Path

from sklearn.model_selection import train_test_split

from mgp import FeatRegressor, load, read_table

table = read_table(Path(__file__).with_name("turbine.csv"))
X_train, X_test, y_train, y_test = train_test_split(table.drop(columns="power"), table.power, random_state=0)

model = FeatRegressor(random_state=0).fit(X_train, y_train)
print(model.to_text())
print(model.front_table(X_test, y_test).head().to_string())  # Smaller formulas, should you prefer one

model.save("turbine.json")
Path("turbine_formula.py").write_text(model.to_numpy())  # Predicts without mgp
print(f"Held-out R²: {load('turbine.json').score(X_test, y_test):.4f}")
