"""spiralwatch catches AI agents going round in circles."""
