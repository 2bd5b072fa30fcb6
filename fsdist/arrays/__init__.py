"""What a store holds, as lazy arrays with labels, for analysts' own code."""
