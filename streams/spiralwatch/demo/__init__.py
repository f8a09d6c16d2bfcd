"""A simulated fleet of agents, for the demo, for tests and for benchmarks."""
