"""Sends a guard's events to the fleet and hears operators' answers, on threads of its own."""
