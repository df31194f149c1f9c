"""Kaldi's file formats, binary and text."""
