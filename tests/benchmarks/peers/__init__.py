"""Each module is a program: `python -m MODULE BROKER NAMESPACE`."""
