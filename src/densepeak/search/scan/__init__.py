"""What the back ends that look at every pair share: tiles, and what is done with their pairs."""
