"""Judges runtimes against refops: cases, golden data, backends, runner and reports."""
