"""The scikit-learn estimators: they check input, call the methods and store results."""
