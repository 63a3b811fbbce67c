"""What sessions spend, `cost`, and the budgets that hold them."""
