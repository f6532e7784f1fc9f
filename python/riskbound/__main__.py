"""`python -m riskbound`."""

from riskbound.cli import main

if __name__ == "__main__":
    main()
