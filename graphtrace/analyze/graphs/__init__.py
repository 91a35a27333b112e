"""What is in a graph, and which graphs are the same."""
