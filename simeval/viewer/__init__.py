"""`simeval view`: the page, and the small server behind it."""
