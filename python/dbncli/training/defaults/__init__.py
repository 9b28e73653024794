"""The settings that follow the data and the model, where the user gave none.

regimes.py has the table of defaults, and the other modules choose from it.
"""
