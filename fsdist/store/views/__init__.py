"""What the records add up to: the catalog, the table and its published form."""
