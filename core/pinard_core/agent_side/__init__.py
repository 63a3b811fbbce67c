"""What runs at the agent's end: the bridges to ACP, and Pinard's tools."""
