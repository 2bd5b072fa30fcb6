"""Commands that rerun experiments on a store."""
