"""The job that turns volumes into prints, and the ways in which they leave."""
