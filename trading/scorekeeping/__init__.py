"""Keeping score: how a book has done, and how its ideas turned out.

Nothing is imported here, because the agent may read performance and must not reach the brokers that settling uses.
"""
