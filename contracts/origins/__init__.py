"""Where a plan's values came from: what is noted of an agent's reads, and what a plan is then warned of."""
