"""Months of a whole desk in minutes, while its services and its disk fail and return."""
