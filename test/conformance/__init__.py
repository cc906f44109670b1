"""Builds a project with dbt and with the extension, and compares what they leave."""
