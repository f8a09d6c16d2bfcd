"""What runs beside an agent: the guard, its link to the fleet, and adapters for frameworks."""
