"""Works out the coordinates of the Task graph and the timeline. The templates draw them as SVG."""
