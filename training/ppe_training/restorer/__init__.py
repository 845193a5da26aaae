"""Training the restorer. Lengths are in sides of the face's frame, unless they are said to be pixels."""
