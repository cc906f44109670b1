"""Random histories of a project and of what surrounds it, for test_random_edits.py."""
