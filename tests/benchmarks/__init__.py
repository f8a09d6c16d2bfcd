"""`make bench`: spiralwatch beside its peers, in one run on one real broker."""
