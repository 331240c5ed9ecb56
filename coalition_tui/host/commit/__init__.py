"""The one way in which anything is stored: the queue, its transactions, and what is held in memory of them."""
