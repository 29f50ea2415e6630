"""Model providers: three adapters behind one client."""
