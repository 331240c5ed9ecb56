"""Agents that the host runs, and the model behind them."""
