"""Works out where things go in a drawing. The templates draw them."""
