"""One package for each kind of model. Each gives a `Body`, and none knows another."""
