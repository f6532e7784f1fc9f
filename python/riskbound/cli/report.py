"""`riskbound report`."""


def report() -> None:
    raise NotImplementedError
