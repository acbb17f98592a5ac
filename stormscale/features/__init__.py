"""What the surrogates learn from: storm and station attributes, and storm-wise splits."""
