"""The shipped weights. This file lets an installed package carry them."""
