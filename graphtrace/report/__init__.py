"""What people and other tools read: HTML, terminal text and exports."""
