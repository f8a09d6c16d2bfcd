"""Other people's agents, run for real on a scripted model. `make live` installs them and runs these tests."""
