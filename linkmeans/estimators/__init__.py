"""scikit-learn estimators: each validates, calls an algorithm and exposes its result."""
