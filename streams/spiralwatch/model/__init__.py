"""What goes over the wire and into the policy file. `schemas/` is generated from these models."""
