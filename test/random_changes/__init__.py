"""Random changes to what models are computed from, for the test of reuse."""
