"""What a report says and shows of prints, and of spoof detection."""
