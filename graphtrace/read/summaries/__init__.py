"""Reading many ranks: workers build each one and hand back a small form of it. docs/architecture.md says how."""
