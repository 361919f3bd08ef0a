"""What a home's records say about cost and about reviews."""
