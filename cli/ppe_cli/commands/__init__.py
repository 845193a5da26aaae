"""The commands. Each parses its options, calls one function, and prints what that returns."""
