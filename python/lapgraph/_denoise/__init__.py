"""Values on the nodes: the choice of rho, order and K; leverages."""
