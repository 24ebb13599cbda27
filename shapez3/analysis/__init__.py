"""The questions that shapez3 answers. Each reads the record of a graph and returns a frozen result."""
