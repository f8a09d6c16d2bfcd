"""Reads a tool call once into the few small facts that detectors compare."""
