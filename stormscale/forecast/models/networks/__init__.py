"""The paper's three neural networks."""
