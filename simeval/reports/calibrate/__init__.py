"""A judge against labels."""
