"""Support vector regression: our fast fit, and scikit-learn's for comparison."""
