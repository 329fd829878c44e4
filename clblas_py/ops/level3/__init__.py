"""Matrix products, and the rest of level 3 on top of them."""
