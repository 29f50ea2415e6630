"""Installs Pocketdesk as its users do, from a package index and without constraints.txt unless they would have it."""
