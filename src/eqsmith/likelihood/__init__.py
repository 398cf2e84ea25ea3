"""Ways of confronting a model with data, and the optimiser that fits under any of them."""
