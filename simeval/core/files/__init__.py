"""Reading what users wrote, with a line and a fix for each mistake."""
