"""The default method: a memetic search over local minima."""
