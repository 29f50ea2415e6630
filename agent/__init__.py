"""What the model does. It can read and propose; it cannot approve or send."""
