"""How people reach the desk."""
