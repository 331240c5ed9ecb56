"""The agents that a host runs, and the models and web search behind them."""
