"""`ppe studio`: the product in a browser, through the public SDK alone."""
