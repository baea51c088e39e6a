"""Where poems and prose come from, and how they are cleaned and split."""
