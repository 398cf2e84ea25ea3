"""``python -m eqsmith``."""

from eqsmith.cli import main

if __name__ == "__main__":
    main()
