"""What agents did and said, read from the logs and traces that agent frameworks write."""
