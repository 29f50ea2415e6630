"""Tells the owner's other programs of fills, verdicts and alerts, by the Standard Webhooks scheme."""
