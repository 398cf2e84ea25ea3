"""The evolutionary loop, and its use on sets of listed terms."""
