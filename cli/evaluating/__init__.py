"""What the commands for evaluating share."""
