"""The settings that follow the data and the model, where the user gave none.

Lengths are counted in updates, not epochs, and grow with the square root of the number of rows:
a small table gets enough updates to learn, and a huge one does not get hundreds of passes.
"""
