"""`ppe studio`: the product in a browser.

The page, in `data`, holds all the state and sends the photo with each request. So the server may forget, or restart.
"""
