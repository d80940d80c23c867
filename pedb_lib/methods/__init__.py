"""What is tuned, the objectives and the training loop."""
