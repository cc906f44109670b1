"""Tests of the artifacts that need more than the server: a browser, or Airflow."""
