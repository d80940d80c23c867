"""What methods and objectives are made of: their hooks, the training text, the loop and the saved weights."""
