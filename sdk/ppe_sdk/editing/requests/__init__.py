"""Reading what a person typed: the changes that it asks for, what it keeps, and whom it means."""
