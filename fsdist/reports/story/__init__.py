"""What any report says, whatever its kind of scan."""
