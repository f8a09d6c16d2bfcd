"""`spiralwatch doctor`: checks of a set-up, which change nothing and send no event."""
