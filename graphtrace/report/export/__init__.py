"""The timeline in formats that other tools read. Each writer yields the file piece by piece."""
