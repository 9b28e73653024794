"""Spreadsheets, and other tables whose rows are all in memory."""
