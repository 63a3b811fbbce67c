"""The duties that count spending and enforce budgets."""
