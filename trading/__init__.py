"""What happens to money, with no model involved."""
