"""`point-dnn`: the surrogate paper's network, one for each cell or named point."""
