"""Scores in SQL: the formula, saved tables and views, and their record."""
