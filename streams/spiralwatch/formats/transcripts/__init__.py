"""What agents and tracers write themselves, as events. One module reads one format."""
