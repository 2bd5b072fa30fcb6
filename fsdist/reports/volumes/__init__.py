"""What a report says and shows of OCT volumes."""
