"""Learns from recorded runs: `weights` from labelled ones, with the `fit` extra, and `hints` from any."""
