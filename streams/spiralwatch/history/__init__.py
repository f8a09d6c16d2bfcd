"""The episodes of the last months, and the reports that are made of them."""
