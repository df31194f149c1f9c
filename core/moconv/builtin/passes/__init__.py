"""Rewrites that suit every frontend and every output format."""
