"""The questions that shapez3 answers. Each traces a program, and returns a frozen result."""
