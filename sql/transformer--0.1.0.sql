\echo Use "CREATE EXTENSION transformer" to load this file. \quit
