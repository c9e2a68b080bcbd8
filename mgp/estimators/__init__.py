"""FEAT as scikit-learn estimators."""
