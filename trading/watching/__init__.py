"""Theses and alerts: what is watched for each person, and what happens when it comes true."""
