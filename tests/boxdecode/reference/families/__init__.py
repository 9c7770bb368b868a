"""A module for each family: random heads, their box maths, and a list of `LAYOUTS`."""
