"""Prometheus metrics: their catalogue, their recorders and the endpoint that serves them."""
